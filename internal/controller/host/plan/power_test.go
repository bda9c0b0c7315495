package plan

import (
	"strings"
	"testing"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

const uuid = "4c4c4544-0000-4000-8000-000000000001"

// hasBMC is a host that has passed its test and been idle for an hour, in a class whose hosts sleep.
func hasBMC(f *Facts) {
	f.Class.Spec.Power, f.Class.Status.Active = &v1alpha1.PowerPolicy{OffAfter: "15m"}, f.Release
	f.Host.Spec.Power = &v1alpha1.HostPower{IPMI: &v1alpha1.IPMI{}}
	f.Host.Status.StateSince, f.Host.Status.MachineID, f.Probe.Survey.MachineID = ago(time.Hour), "m", "m"
	f.Host.Status.Power = &v1alpha1.PowerStatus{State: v1alpha1.PowerOn, SystemUUID: uuid, Tested: f.testedWith("m")}
	reads(v1alpha1.PowerOn)(f)
}

func driver(power v1alpha1.HostPower) given {
	return func(f *Facts) { f.Host.Spec.Power, f.Reading = &power, &Reading{Time: now} }
}

func reads(state v1alpha1.PowerState) given {
	return func(f *Facts) {
		f.Reading = &Reading{PowerReading: pool.PowerReading{State: state, UUID: uuid}, Time: now}
	}
}

func powerIs(state v1alpha1.PowerState, since time.Duration) given {
	return func(f *Facts) {
		power := f.Host.Status.Power
		power.State, power.Since, power.Sent = state, *ago(since), true
		sshFails(runtime.Unreachable, 0)(f)
	}
}

func peers(p Peers) given { return func(f *Facts) { f.Peers = p } }

func TestPower(t *testing.T) {
	silent, off := sshFails(runtime.Unreachable, time.Minute), all(powerIs(v1alpha1.PowerOff, time.Hour), reads(v1alpha1.PowerOff))
	untested := func(f *Facts) { f.Host.Status.Power.Tested = "" }
	unseen := func(f *Facts) { f.Host.Status = v1alpha1.SSHHostStatus{} }
	oneAwake := func(f *Facts) { f.Class.Spec.Power.MinAwake = 1 }
	adopts := func(f *Facts) { f.Release.Identity = v1alpha1.IdentityObserved }
	failedOnce := func(f *Facts) { f.Host.Status.Power.Failure = &v1alpha1.PowerFault{Inputs: f.remedies()} }
	cycling := all(inUse, func(f *Facts) { f.Host.Status.ClaimRef.Repair = &v1alpha1.Repair{Cycled: true} })
	for name, c := range map[string]struct {
		given given
		do    Action
		shows string
	}{
		"idle for long enough":       {all(), Sleep, "PoweringOff"},
		"not yet":                    {func(f *Facts) { f.Host.Status.StateSince = ago(time.Minute) }, Wait, "Available Available"},
		"one of the minimum":         {oneAwake, Wait, "Available Available"},
		"beyond the minimum":         {all(oneAwake, peers(Peers{Awake: 1})), Sleep, ""},
		"a waking host is no spare":  {all(oneAwake, peers(Peers{Waking: 1})), Wait, "Available Available"},
		"another now has its BMC":    {peers(Peers{SameTarget: "twin"}), ReadPower, ""},
		"suspended":                  {suspend, Wait, "Available KeptOn"},
		"in maintenance":             {asks(v1alpha1.AnnotationMaintenance), Wait, "Maintenance"},
		"two first sleeps went bad":  {all(untested, peers(Peers{Lost: 2})), Wait, "Available KeptOn"},
		"its providerID is observed": {adopts, Wait, "Available KeptOn"},

		"off":                        {off, Wait, "Off"},
		"off, too few awake":         {all(off, oneAwake), Wake, "Waking"},
		"off, another is waking":     {all(off, oneAwake, peers(Peers{Waking: 1})), Wait, "Off"},
		"off, others woke sick":      {all(off, oneAwake, peers(Peers{WokeSick: 2})), Wait, "Off"},
		"off, deleted":               {all(off, deleted), Wake, ""},
		"off, deleted, a full batch": {all(off, deleted, peers(Peers{Class: 7, Busy: 2})), Wait, "Off"},
		"off, now observed":          {all(off, adopts), Wake, ""},
		"fallen back to Off":         {all(powerIs(v1alpha1.PowerWaking, time.Minute), reads(v1alpha1.PowerOff)), Wake, ""},
		"a long shutdown":            {all(powerIs(v1alpha1.PowerPoweringOff, time.Minute), reads(v1alpha1.PowerPoweringOff)), Wait, "PoweringOff"},

		"found off":                 {all(silent, reads(v1alpha1.PowerOff)), MarkOff, "Off"},
		"switched off while unfit":  {all(silent, reads(v1alpha1.PowerOff), func(f *Facts) { f.Host.Status.State = v1alpha1.HostUnhealthy }), Wait, "Unhealthy"},
		"never seen, a packet":      {all(unseen, silent, driver(v1alpha1.HostPower{WakeOnLAN: &v1alpha1.WakeOnLAN{}})), MarkOff, ""},
		"never seen, a command":     {all(unseen, silent, driver(v1alpha1.HostPower{Command: &v1alpha1.PowerCommand{}})), Wait, "Unhealthy"},
		"a cycle after an old loss": {all(cycling, failedOnce, powerIs(v1alpha1.PowerWaking, time.Hour)), FailPower, ""},

		"fenced":                   {all(inUse, silent, reads(v1alpha1.PowerOff)), GiveUp, "Leaving Dead"},
		"fenced behind a cut link": {all(inUse, silent, reads(v1alpha1.PowerOff), linkCut), GiveUp, ""},
		"its kubelet is alive":     {all(inUse, silent, reads(v1alpha1.PowerOff), heartbeats), Wait, "InUse"},
		"only going off":           {all(inUse, silent, reads(v1alpha1.PowerPoweringOff)), Wait, "InUse"},
		"another has its UUID":     {all(inUse, silent, reads(v1alpha1.PowerOff), untested, peers(Peers{SameUUID: "twin"})), Wait, "InUse"},
		"another has the same BMC": {all(inUse, silent, reads(v1alpha1.PowerOff), peers(Peers{SameTarget: "twin"})), Wait, "InUse"},
	} {
		f := warm()
		all(hasBMC, c.given)(&f)
		s := Next(f)
		if shows := string(s.State) + " " + s.Reason; s.Do != c.do || !strings.HasPrefix(shows, c.shows) {
			t.Errorf("%s: %s, showing %q (%s); want %s, showing %q", name, s.Do, shows, s.Message, c.do, c.shows)
		}
	}
}

func TestAHostThatHasJustWokenCountsTowardsTheMinimum(t *testing.T) {
	woken, sleeper := warm(), warm()
	all(hasBMC, powerIs(v1alpha1.PowerWaking, time.Minute))(&woken)
	woken.Host.Name, woken.Host.Status.NodeClass, sleeper.Host.Status.NodeClass = "woken", "class", "class"
	woken.Probe, woken.ProbeDue = &Probe{Survey: runtime.Survey{MachineID: "m", BootID: "new"}}, true
	s := Next(woken)
	pool.SetState(woken.Host, now, s.State, s.Reason, s.Message)
	var census Census
	census.Update([]*v1alpha1.SSHHost{woken.Host})
	if got := census.Around(sleeper.Host); s.Do != MarkOn || got.Awake+got.Waking != 1 {
		t.Errorf("after %+v, the peers are %+v", s, got)
	}
}

func TestANewDriverOrAWrongBMCVoidsTheTest(t *testing.T) {
	for name, change := range map[string]given{
		"a new driver": func(f *Facts) {
			f.Host.Spec.Power.IPMI.Address = "other"
			Begin(*f, Step{}, f.Host)
		},
		"a wrong BMC": func(f *Facts) { RecordReading(*f, &f.Host.Status, v1alpha1.ReasonWrongBMC, "") },
	} {
		f := warm()
		if all(hasBMC, change)(&f); f.Host.Status.Power.Tested != "" {
			t.Errorf("after %s, the host still counts as tested", name)
		}
	}
}
