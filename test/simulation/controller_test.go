package simulation

import (
	"errors"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// This file stands in for package host: it gathers facts from the world, and
// has the steps' effects on it. Every choice and every change of a status is plan's.

// A mishap is how a phase goes wrong.
type mishap int

const (
	noMishap mishap = iota
	crashBefore
	crashAfter
	linkLostBefore
	linkLostAfter
	phaseFails
	mishaps
)

var (
	errLinkLost = &runtime.SSHError{Reason: runtime.ConnectionLost, Err: errors.New("lost")}
	errSilent   = &runtime.SSHError{Reason: runtime.Unreachable, Err: errors.New("silent")}
	errCrashed  = errors.New("the controller has crashed")
	errFailed   = errors.New("the phase has failed")
	errRefused  = errors.New("the profile refuses the machine")
)

var settings = plan.Settings{ClusterID: clusterID, ProbeInterval: probeInterval, RegistrationTimeout: 5 * time.Minute, InitializationTimeout: 15 * time.Minute}

// A pass is one step of one host.
type pass struct {
	*world
	h    *host
	f    plan.Facts
	node *node
}

func (w *world) restartController() {
	for i, h := range w.hosts {
		h.session = session{settling: true, nextProbe: w.now.Add(probeInterval * time.Duration(i+1) / time.Duration(len(w.hosts)))}
	}
}

// reconcile takes a host's next step, and reports whether that was more than to wait.
func (w *world) reconcile(h *host) bool {
	if h.object == nil {
		w.tendOrphans(h)
		return false
	}
	p := pass{world: w, h: h}
	if status := &h.object.Status; w.tells && (h.past == nil || !reflect.DeepEqual(&h.past[len(h.past)-1], status)) {
		h.past = append(h.past, *status.DeepCopy())
	}
	p.gather()
	s := plan.Next(p.f)
	if w.tells && (s.Do != plan.Wait || s.Reason != "" && s.Reason != pool.ReadyReason(&h.object.Status)) {
		w.tell("  %s: %s %s %s %s", h.name, s.Do, s.State, s.Reason, s.Message)
	}
	token := h.token()
	if p.take(s); token != "" && h.token() == "" && s.Do != plan.RevokeToken {
		w.breaks("a token is forgotten while it is valid: by %s, in %s", h.name, s.Do)
	}
	if h.object != nil && h.object.Status.VoidInstallKey != "" {
		h.voided[h.object.Status.VoidInstallKey] = true
	}
	w.collectNodes()
	h.letGoOfOldMachine()
	return s.Do != plan.Wait
}

func (w *world) tendOrphans(h *host) {
	for _, n := range w.nodes {
		if pool.HostNamedBy(&n.Node) == h.name && n.DeletionTimestamp != nil && w.now.Sub(n.renewed) >= leaseDuration {
			w.letGoOf(n)
		}
	}
}

func (w *world) letGoOf(n *node) {
	n.dropFinalizer(pool.Finalizer)
	w.checkNodeMayGo(n)
}

func (p *pass) gather() {
	h, f := p.h, &p.f
	*f = plan.Facts{Now: p.now, Settings: settings, Host: h.object, Class: p.class, Release: pool.ReleaseFor(p.class, h.object), Window: p.window}
	f.Inputs = f.Release.Revision
	if ref := h.object.Status.ClaimRef; ref != nil {
		f.Claim = first(p.claims, func(c *karpv1.NodeClaim) bool {
			return c.UID == ref.UID && c.Status.ProviderID == h.object.Status.ProviderID
		})
	}
	if f.Claim == nil && p.without != claimRestoring {
		f.Claims = p.claimsNaming(h)
	}
	if f.Node = p.findNodes().Own(h.object); f.Node != nil {
		p.node = p.nodeNamed(f.Node.Name)
	}
	f.NameTaken = f.Node == nil && p.nodeNamed(h.name) != nil

	if h.probe != nil && h.probe.Basis == f.ProbeBasis() {
		f.Probe = h.probe
	}
	due := !p.now.Before(h.nextProbe)
	f.ProbeDue, f.Settling = due || f.Probe == nil, h.settling && !due
	p.gatherPower()
	if f.NeedsLease() {
		f.Lease = &plan.Lease{Renewed: p.node.renewed, Duration: leaseDuration}
	}
	if f.Probe.Silent() && h.object.Status.UnreachableSince != nil && (f.Node != nil || h.object.Status.ClaimRef != nil) {
		f.Zone = h.outage.Update(*f, pool.NewZones(p.objects()))
	}
	if f.NeedsPods() {
		f.Pods = onePod[:p.node.pods]
	}
	p.gatherRivals()
}

var onePod = make([]corev1.Pod, 1)

func (w *world) objects() []*v1alpha1.SSHHost {
	all := make([]*v1alpha1.SSHHost, 0, len(w.hosts))
	for _, h := range w.hosts {
		if h.object != nil {
			all = append(all, h.object)
		}
	}
	return all
}

func (p *pass) gatherRivals() {
	if p.h.object.Status.ClaimRef != nil {
		return
	}
	if p.without == twinMemory && p.f.Probe.LockedOut() {
		p.h.object.Status.DuplicateOf = ""
	}
	rivals := p.objects()
	for _, h := range p.hosts {
		if h.object == nil && len(p.claimsNaming(h)) > 0 {
			rivals = append(rivals, &v1alpha1.SSHHost{ObjectMeta: metav1.ObjectMeta{Name: h.name}})
		}
	}
	p.f.Twin = p.f.TwinAmong(rivals)
	if p.f.Node == nil {
		return
	}
	if claim := p.claimOf(p.f.Node.Spec.ProviderID); claim != nil && claim.Annotations[v1alpha1.AnnotationHost] != p.h.name {
		p.f.NodeOwner = claim.Name
	}
}

// begin writes a step's intent. The facts go on to describe the host as it was written.
func (p *pass) begin(s plan.Step) {
	next := *p.h.object
	next.Status.Conditions = slices.Clone(next.Status.Conditions)
	if ref := next.Status.ClaimRef; ref != nil {
		next.Status.ClaimRef = new(*ref)
	}
	if upkeep := next.Status.Upkeep; upkeep != nil {
		next.Status.Upkeep = new(*upkeep)
	}
	if reboot := next.Status.Reboot; reboot != nil {
		next.Status.Reboot = new(*reboot)
	}
	next.Status.Power = next.Status.Power.DeepCopy()
	plan.Begin(p.f, s, &next)
	p.h.object, p.f.Host = &next, &next
}

func (p *pass) status() *v1alpha1.SSHHostStatus { return &p.h.object.Status }

func (p *pass) take(s plan.Step) {
	switch s.Do {
	case plan.ProbeHost:
		p.probe()
	case plan.Install:
		p.install(s)
	case plan.Uninstall:
		p.uninstall(s)
	case plan.Join:
		p.join(s)
	case plan.Leave:
		p.leave(s)
	case plan.RenewMarks:
		marks := p.f.CurrentMarks()
		err := p.phase(s.Do, p.f.Expected(), func(m *machine) { p.mark(m, marks) })
		if p.f.Probe.Unwritable = err != nil || p.without == twinMemory; !p.f.Probe.Unwritable {
			p.f.Probe.Survey.Marks = marks
		}
	case plan.FailJoin:
		p.joinFailed(errFailed, true)
	case plan.RevokeToken:
		p.status().ClaimRef.TokenID = ""
	case plan.RecordOnClaim:
		p.f.Claim.Annotations[pool.AnnotationRecord] = pool.RecordOf(p.h.object).String()
	case plan.Relabel:
		p.f.Claim.Labels, p.f.Node.Labels = p.f.Relabelled(p.f.Claim.Labels), p.f.Relabelled(p.f.Node.Labels)
	case plan.DropClaim:
		p.markDeleted(&p.f.Claim.ObjectMeta)
	case plan.Unclaim, plan.RestoreClaim:
		p.h.probe, p.f.Probe, p.h.settling = nil, nil, false
		p.begin(s)
	case plan.Vacate:
		p.begin(plan.Step{Do: s.Do})
		p.markDeleted(&p.f.Claim.ObjectMeta)
	case plan.BeginUpkeep:
		p.begin(plan.UpkeepBegun(p.f))
	case plan.EndUpkeep:
		delete(p.h.object.Annotations, pool.TaskAnnotation(p.status().Upkeep.Task))
		p.begin(s)
	case plan.Patch:
		p.patch(s)
	case plan.Reboot:
		p.reboot(s)
	case plan.RestartAgent:
		p.begin(s)
		_ = p.phase(s.Do, p.changing(), p.checkMayRestart) // It mends nothing here, so the reboot follows.
	case plan.ReadPower, plan.Sleep, plan.Wake, plan.ForceOff, plan.FailPower, plan.DropRequest:
		p.takePower(s)
	case plan.LetGo:
		p.h.object, p.h.own = nil, nil
	default:
		p.begin(s)
		p.actOnNode(s.Do)
	}
}

func (p *pass) actOnNode(do plan.Action) {
	switch n := p.node; do {
	case plan.HoldNode:
		n.Finalizers = append(n.Finalizers, pool.Finalizer)
	case plan.DrainNode:
		p.markDeleted(&n.ObjectMeta)
	case plan.RemoveNode:
		p.markDeleted(&n.ObjectMeta)
		p.letGoOf(n)
	case plan.Drain, plan.TakeOver:
		p.checkMayEnd(n, "drained")
		if n.Spec.Unschedulable {
			n.pods = 0
		}
		n.Spec.Unschedulable, n.Annotations = true, map[string]string{plan.AnnotationCordoned: "true"}
	case plan.OpenNode:
		n.Spec.Unschedulable, n.Spec.Taints, n.Annotations = true, nil, map[string]string{plan.AnnotationCordoned: "true"}
	case plan.StandDown:
		n.Spec.Unschedulable, n.Annotations = false, nil
	default:
	}
}

func (m *machine) answers() bool { return !m.down && !m.cut && !m.noSSH }

func (p *pass) probe() {
	found := &plan.Probe{Err: errSilent}
	if m := p.h.address; m.answers() {
		if !m.running {
			m.seenOff = p.now
		} else if p.h.own == m {
			m.seenOff = time.Time{}
		}
		found = &plan.Probe{Time: p.now, Survey: m.survey(), Units: units}
		if m.running && p.status().ClaimRef == nil {
			found.Member = "the kubelet runs"
		}
	}
	p.remember(found)
}

func (p *pass) remember(found *plan.Probe) {
	found.Basis = p.f.ProbeBasis()
	p.f.Probe, p.f.ProbeDue, p.f.Settling = found, false, false
	p.h.probe, p.h.nextProbe, p.h.settling = found, p.now.Add(min(probeInterval, p.f.ProbeWithin())), false
	p.gatherRivals()
	p.begin(plan.Step{})
}

// phase changes the machine that answers, unless it refuses or a mishap comes between.
func (p *pass) phase(do plan.Action, want runtime.Identity, change func(*machine)) error {
	m, mishap := p.h.address, p.mishap
	p.mishap = noMishap
	switch {
	case mishap == crashBefore:
		p.restartController()
		return errCrashed
	case !m.answers() || mishap == linkLostBefore:
		return errLinkLost
	case !m.is(want) && p.without != identityCheck:
		return runtime.ErrWrongMachine
	case m.docker && do == plan.Install:
		return errRefused
	}
	p.checkMayChange(p.h, m, do)
	p.h.own = m
	change(m)
	switch mishap {
	case crashAfter:
		p.restartController()
		return errCrashed
	case linkLostAfter:
		return errLinkLost
	case phaseFails:
		return errFailed
	default:
		return nil
	}
}

func (p *pass) mark(m *machine, marks runtime.Marks) {
	if p.without == twinMemory {
		marks.Host = ""
	}
	m.marks = marks
}

// changing returns what the machine must be, and discards the probe.
func (p *pass) changing() runtime.Identity {
	p.h.probe = nil
	return p.f.Expected()
}

func (p *pass) install(s plan.Step) {
	if p.probe(); plan.Next(p.f).Do != plan.Install {
		return
	}
	want, m, before := p.changing(), p.h.address, p.f.Probe.Survey.Marks
	p.begin(s)
	err := p.phase(s.Do, want, func(m *machine) {
		p.checkNeedsInstall(m)
		p.mark(m, p.f.BareMarks())
		m.enabled = true // as its package does
	})
	switch {
	case err == nil && m.needsReboot:
		plan.InstallAwaitsReboot(p.f, p.status())
		return
	case err == nil:
		m.enabled = false
		p.mark(m, p.f.MarksOf(p.f.Release.InstallKey, p.f.Release.Profile, p.f.Release.Revision, units))
		plan.Installed(p.f, p.status(), "", m.survey())
		plan.Left(p.f, p.status(), &plan.Departure{Survey: m.survey()})
		return
	case errors.Is(err, errRefused):
		plan.OwesNothing(p.status(), before)
	}
	if !errors.Is(err, errCrashed) {
		plan.InstallFailed(p.f, p.status(), plan.ReasonOf(err, v1alpha1.ReasonInstallFailed), "")
	}
}

func (p *pass) uninstall(s plan.Step) {
	p.begin(s)
	switch err := p.phase(s.Do, p.changing(), func(m *machine) { m.marks, m.nodeName, p.h.own = runtime.Marks{}, "", nil }); {
	case err == nil:
		plan.Uninstalled(p.status())
	case !errors.Is(err, errCrashed):
		plan.Failed(p.f, p.status(), profile.Uninstall, v1alpha1.ReasonUninstallFailed, "", "")
	}
}

func (p *pass) patch(s plan.Step) {
	want := p.changing()
	p.begin(s)
	switch err := p.phase(s.Do, want, func(m *machine) { p.checkMayStop(m); m.enabled = true }); { // as a package does
	case err == nil:
		plan.Patched(p.f, p.status(), p.h.address.needsReboot)
	case !errors.Is(err, errCrashed):
		plan.Failed(p.f, p.status(), profile.Patch, v1alpha1.ReasonPatchFailed, "", "")
	}
}

func (p *pass) reboot(s plan.Step) {
	p.begin(s)
	switch err := p.phase(s.Do, p.changing(), func(m *machine) {
		if m.bootID() == p.status().Reboot.BootID {
			p.checkMayRestart(m)
			p.boot(m)
		}
	}); {
	case err == nil:
		p.status().Reboot.Sent = true
	case plan.SSHFailure(err) != nil:
		p.remember(&plan.Probe{Err: err})
	case !errors.Is(err, errCrashed):
		plan.RebootFailed(p.f, p.status(), "")
	}
}

func (p *pass) join(s plan.Step) {
	owedBefore := p.status().LeaveOwed
	p.begin(s)
	p.status().ClaimRef.TokenID = "token"
	switch err := p.phase(s.Do, p.changing(), func(m *machine) {
		p.checkServesOneClaim(m, p.status().ProviderID)
		m.nodeName, m.providerID, m.enabled, m.seenOff = p.h.name, p.status().ProviderID, true, time.Time{}
		p.startKubelet(m)
	}); {
	case err == nil:
		plan.Joined(p.f, p.status())
	case !errors.Is(err, errCrashed):
		p.joinFailed(err, owedBefore || !errors.Is(err, runtime.ErrWrongMachine))
	}
}

func (p *pass) joinFailed(err error, owesLeave bool) {
	plan.JoinFailed(p.f, p.status(), plan.ReasonOf(err, v1alpha1.ReasonJoinFailed), "", owesLeave)
}

func (p *pass) leave(s plan.Step) {
	want, m := p.changing(), p.h.address
	unmarked := p.f.MustMarkBeforeLeave()
	p.begin(s)
	switch err := p.phase(s.Do, want, func(m *machine) {
		if unmarked {
			p.mark(m, p.f.BareMarks())
		}
		p.checkMayStop(m)
		m.enabled, m.seenOff = false, p.now
		m.stopKubelet()
	}); {
	case err == nil:
		plan.Left(p.f, p.status(), &plan.Departure{Survey: m.survey()})
	case plan.SSHFailure(err) != nil:
		p.remember(&plan.Probe{Err: err})
	case !errors.Is(err, errCrashed):
		p.h.settling = false
		plan.Failed(p.f, p.status(), profile.Leave, plan.ReasonOf(err, v1alpha1.ReasonLeaveFailed), "", "")
	}
}
