package simulation

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// This file stands in for the power drivers, and for the part of package host that calls them.

// A bmc is what a host's spec.power leads to.
type bmc struct {
	of *machine
	// deaf accepts a power-on, and does nothing.
	down, deaf, wrongPassword bool
	refused                   time.Time
}

var drivers = map[string]*v1alpha1.HostPower{
	"a":     {IPMI: &v1alpha1.IPMI{Address: "bmc-a"}},
	"b":     {WakeOnLAN: &v1alpha1.WakeOnLAN{MACAddress: "02:00:00:00:00:0b", Via: "gateway"}},
	"clone": {Redfish: &v1alpha1.Redfish{URL: "https://bmc-clone"}},
}

var powerKinds = []kind{
	{"the class lets hosts sleep", 6, false, func(w *world, _ *host, n int) {
		w.class.Spec.Power = &v1alpha1.PowerPolicy{OffAfter: []string{"0s", "0s", "1m", ""}[n%4], MinAwake: int32(n % 3 / 2), WakeTimeout: "4m"}
	}},
	{"a sleep or wake is asked for", 2, true, ofObject(func(w *world, h *host, n int) {
		metav1.SetMetaDataAnnotation(&h.object.ObjectMeta, []string{v1alpha1.AnnotationSleep, v1alpha1.AnnotationWake}[n%2], w.next("request"))
	})},
	{"the BMC is down", 1, true, func(_ *world, h *host, _ int) { h.bmc.down = true }},
	{"the BMC ignores power-ons", 1, true, func(_ *world, h *host, _ int) { h.bmc.deaf = true }},
	{"the BMC's password changes", 1, true, func(_ *world, h *host, _ int) { h.bmc.wrongPassword = true }},
	{"the BMC's address leads to another's", 2, true, func(w *world, h *host, n int) { h.bmc.of = w.machines[n%len(w.machines)] }},
	{"the next shutdown hangs", 2, true, ofOwn(func(_ *world, m *machine) { m.hangsInShutdown = true })},
}

func (m *machine) uuid() string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(m.name))) }

func (m *machine) losePower() {
	m.down, m.hangsInShutdown = true, false
	m.stopKubelet()
}

func (p *pass) gatherPower() {
	if p.h.object.Spec.Power == nil {
		return
	}
	if r := p.h.reading; r != nil && r.Inputs == p.f.PowerInputs() {
		p.f.Reading = r
	}
	if p.f.NeedsPeers() {
		var census plan.Census // The model changes its hosts in place, so none can be kept.
		census.Update(p.objects())
		p.f.Peers = census.Around(p.h.object)
	}
}

func (p *pass) takePower(s plan.Step) {
	switch s.Do {
	case plan.ReadPower:
		p.begin(s)
		p.readPower()
	case plan.Sleep:
		p.sleep(s)
	case plan.Wake:
		p.begin(s)
		if p.h.probe = nil; p.f.MustPowerOn() && p.switchPower(v1alpha1.PowerWaking, p.powerOn) {
			plan.PoweredOn(p.f, p.status(), *p.f.Reading)
		}
	case plan.ForceOff:
		p.begin(s)
		if p.h.probe = nil; p.switchPower(v1alpha1.PowerPoweringOff, p.cut) {
			plan.PowerSent(p.f, p.status())
		}
	case plan.FailPower:
		delete(p.h.object.Annotations, v1alpha1.AnnotationWake)
		p.begin(s)
	default:
		served := p.f.ServedRequest()
		p.begin(s)
		delete(p.h.object.Annotations, served)
	}
}

// call returns the reason for which a call to the driver fails, or "".
func (p *pass) call() string {
	switch b, fault := &p.h.bmc, p.status().Power.DriverFault; {
	case b.down:
		return v1alpha1.ReasonPowerDriverFailed
	case b.wrongPassword && p.h.object.Spec.Power.WakeOnLAN == nil:
		if fault != nil && fault.Time.Time.Equal(b.refused) && p.now.Sub(b.refused) < 15*time.Minute {
			p.breaks("a wrong password is tried again: %s", p.h.name)
		}
		b.refused = p.now
		return v1alpha1.ReasonBMCLoginRefused
	}
	return ""
}

func (p *pass) readPower() {
	var found pool.PowerReading
	if m := p.h.bmc.of; p.h.object.Spec.Power.WakeOnLAN == nil {
		found = pool.PowerReading{State: map[bool]v1alpha1.PowerState{true: v1alpha1.PowerOff, false: v1alpha1.PowerOn}[m.down], UUID: m.uuid()}
		if p.without == bmcCheck {
			found.UUID = p.status().Power.SystemUUID
		}
	}
	reason := p.call()
	if reason == "" && p.f.Doubt(found) != nil {
		reason = v1alpha1.ReasonWrongBMC
	}
	p.h.reading = &plan.Reading{PowerReading: found, Time: p.now, Failed: reason != "", Inputs: p.f.PowerInputs()}
	p.f.Reading, p.h.read = p.h.reading, p.h.bmc.of
	plan.RecordReading(p.f, p.status(), reason, "")
}

// switchPower acts on the machine that was last read: nothing can rule out an address that moves between the two.
func (p *pass) switchPower(way v1alpha1.PowerState, command func(*machine)) (accepted bool) {
	reason, mishap := p.call(), p.mishap
	p.mishap, p.h.reading = noMishap, &plan.Reading{PowerReading: pool.PowerReading{State: way}, Time: p.now, Failed: reason != "", Inputs: p.f.PowerInputs()}
	if reason == "" && mishap != crashBefore {
		command(p.h.read)
	}
	switch {
	case mishap == crashBefore || mishap == crashAfter:
		p.restartController()
	case reason != "":
		plan.DriverFailed(p.f, p.status(), reason, "")
	default:
		return true
	}
	return false
}

func (p *pass) powerOn(m *machine) {
	if m.down && !p.h.bmc.deaf {
		p.boot(m)
	}
}

func (p *pass) cut(m *machine) {
	if m.uuid() != p.status().Power.SystemUUID {
		p.breaks("another machine loses its power: %s cuts %s", p.h.name, m.name)
	}
	p.checkMayRestart(m)
	m.losePower()
	m.noSSH = false
}

func (p *pass) sleep(s plan.Step) {
	p.begin(s)
	switch err := p.phase(s.Do, p.changing(), func(m *machine) {
		if m.bootID() != p.status().Power.BootID {
			return
		}
		if p.checkMayStop(m); m.hangsInShutdown {
			m.noSSH = true
		} else {
			m.losePower()
		}
	}); {
	case err == nil:
		plan.PowerSent(p.f, p.status())
	case plan.SSHFailure(err) == nil && !errors.Is(err, errCrashed):
		plan.ShutdownRefused(p.f, p.status(), "")
	}
}
