package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

const (
	clusterID     = "ours"
	probeInterval = 30 * time.Second
	leaseDuration = 40 * time.Second
)

var units = []string{"kubelet.service", "containerd.service"}

// A world is a small pool and all that is around it. Nothing in it is random.
type world struct {
	now      time.Time
	without  fix
	class    *v1alpha1.SSHNodeClass
	machines []*machine
	hosts    []*host
	nodes    []*node
	claims   []*karpv1.NodeClaim
	serial   int
	// window is when the last window for patching opened. It never closes.
	window time.Time

	// mishap strikes the next phase that runs.
	mishap mishap
	// broken is the first invariant that did not hold.
	broken string
	// story and the hosts' pasts are kept only if tells is set.
	tells bool
	story []string
}

// A fix is a part of the controller that a test can take out, to see that the simulation notices.
type fix string

const (
	identityCheck  fix = "the check of a machine's identity"
	claimRestoring fix = "the restoring of claims"
	twinMemory     fix = "the memory of a duplicate host"
	bmcCheck       fix = "the check of a BMC's UUID"
)

// A machine is a host as it really is.
type machine struct {
	name, id string
	boots    int
	marks    runtime.Marks
	// down is no power, and cut is no network. Either one silences SSH and the kubelet; noSSH only the first.
	down, cut, noSSH bool
	// enabled and running are the kubelet's, which registers as nodeName with providerID.
	enabled, running     bool
	nodeName, providerID string
	node                 *node
	// hung silences the kubelet until a boot, and needsReboot has an install or a patch ask for one.
	hung, needsReboot bool
	hangsInShutdown   bool
	// unlisted says that its Node was deleted, which a kubelet mends only when it starts again.
	unlisted bool
	// seenOff is when the controller last saw the kubelet stopped, unless it has seen it run since.
	seenOff time.Time

	// foreign machines must not be changed, nor those with Docker, which the profile refuses.
	foreign, controlPlane, docker bool
}

// A host is an SSHHost, what its address leads to, and what the controller remembers of it.
type host struct {
	name string
	// object is nil while the SSHHost does not exist.
	object  *v1alpha1.SSHHost
	address *machine
	// home is where the address should lead, and own the machine that the SSHHost has last changed.
	home, own *machine
	backup    v1alpha1.SSHHostStatus
	// past has every status that the controller has acted on.
	past []v1alpha1.SSHHostStatus
	bmc  bmc
	// voided holds the installs that the controller has ever had a reason to run again.
	voided map[string]bool
	session
}

// token returns the ID of the bootstrap token that the status knows of, or "".
func (h *host) token() string {
	if h.object == nil || h.object.Status.ClaimRef == nil {
		return ""
	}
	return h.object.Status.ClaimRef.TokenID
}

type session struct {
	probe     *plan.Probe
	nextProbe time.Time
	settling  bool
	outage    plan.Outage
	// reading is of the machine read.
	reading *plan.Reading
	read    *machine
}

type node struct {
	corev1.Node
	renewed time.Time
	pods    int
}

func newWorld(without fix) *world {
	w := &world{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), without: without, class: &v1alpha1.SSHNodeClass{}}
	w.class.Name, w.class.Spec.UnreachableTimeout = "class", "5m"
	w.class.Spec.Repair, w.class.Spec.Patching = &v1alpha1.RepairPolicy{After: "1m", MaxPerDay: 2}, &v1alpha1.PatchingPolicy{Schedule: "@daily"}
	w.release(true)
	add := func(m machine, hosts ...string) {
		m.id = cmp.Or(m.id, m.name)
		w.machines = append(w.machines, &m)
		for _, name := range hosts {
			h := &host{name: name, address: &m, home: &m, bmc: bmc{of: &m}, voided: map[string]bool{}}
			w.hosts = append(w.hosts, h)
			w.create(h)
		}
	}
	add(machine{name: "m1"}, "a", "twin")
	add(machine{name: "m2"}, "b")
	add(machine{name: "m3", id: "m2"}, "clone")
	add(machine{name: "m4", docker: true}, "refused")
	add(machine{name: "m5", foreign: true, enabled: true, running: true, marks: runtime.Marks{Cluster: "theirs"}}, "foreign")
	add(machine{name: "m6", foreign: true, enabled: true, running: true})
	add(machine{name: "m7"})
	return w
}

func (w *world) next(kind string) string {
	w.serial++
	return kind + "-" + strconv.Itoa(w.serial)
}

func (w *world) tell(format string, args ...any) {
	if w.tells {
		w.story = append(w.story, w.now.Format("15:04:05 ")+fmt.Sprintf(format, args...))
	}
}

func (w *world) breaks(format string, args ...any) {
	if w.broken == "" {
		w.broken = fmt.Sprintf(format, args...)
		w.tell("BROKEN: %s", w.broken)
	}
}

// release makes a new revision the active one.
func (w *world) release(needsInstall bool) {
	r := &v1alpha1.Release{Profile: "p@1.0.0", Revision: w.next("revision"), Identity: v1alpha1.IdentityStatic, InstallKey: w.next("key"), Patches: true}
	if !needsInstall {
		r.InstallKey = w.class.Status.Active.InstallKey
	}
	w.class.Status.Active, w.class.Status.Rollout = r, nil
}

// tryOn makes a host the canary of a new release, which stays on trial until the pool is mended.
func (w *world) tryOn(h *host, needsInstall bool) {
	active := w.class.Status.Active
	w.release(needsInstall)
	w.class.Status.Active, w.class.Status.Rollout = active, &v1alpha1.Rollout{Release: *w.class.Status.Active, Host: h.name, Batch: []string{h.name}}
}

func (w *world) create(h *host) {
	h.object = &v1alpha1.SSHHost{ObjectMeta: metav1.ObjectMeta{Name: h.name, Namespace: "pool", CreationTimestamp: metav1.NewTime(w.now)}}
	h.object.Spec.Power, h.session = drivers[h.name], session{}
}

// letGoOfOldMachine ends an SSHHost's hold on its machine when its status has come to describe another.
func (h *host) letGoOfOldMachine() {
	if h.own != nil && h.object != nil && cmp.Or(h.object.Status.MachineID, h.own.id) != h.own.id {
		h.own = nil
	}
}

func (m *machine) bootID() string { return m.name + "/" + strconv.Itoa(m.boots) }

// speaks reports whether the kubelet keeps its Node alive.
func (m *machine) speaks() bool { return m.running && !m.cut && !m.hung && m.node != nil }

func (m *machine) survey() runtime.Survey {
	s := runtime.Survey{Arch: "amd64", MachineID: m.id, BootID: m.bootID(), SystemUUID: m.uuid(), Marks: m.marks, ControlPlane: m.controlPlane}
	if m.enabled || m.running {
		s.UnitsOn, s.Agents = units, units[:1]
	} else if m.docker {
		s.UnitsOn = units[1:]
	}
	return s
}

// is does what a real machine does before a change, in runtime/internal/sshhost/sh/identity.sh.
func (m *machine) is(want runtime.Identity) bool {
	return !m.controlPlane && cmp.Or(want.MachineID, m.id) == m.id && cmp.Or(m.marks.Cluster, want.Cluster) == want.Cluster &&
		cmp.Or(m.marks.Host, want.Host) == want.Host && (m.marks.Cluster != "" || cmp.Or(want.BootID, m.bootID()) == m.bootID())
}

func (m *machine) stopKubelet() { m.running, m.node, m.unlisted, m.hung = false, nil, false, false }

func (w *world) startKubelet(m *machine) {
	m.running = true
	w.register(m)
}

func (w *world) boot(m *machine) {
	m.stopKubelet()
	m.down, m.running, m.needsReboot = false, m.enabled, false
	m.boots++
	w.register(m)
}

// register is what a kubelet does once after it starts. It takes up a Node that has its name.
func (w *world) register(m *machine) {
	if !m.running || m.cut || m.foreign || m.node != nil || m.unlisted || m.nodeName == "" {
		return
	}
	if m.node = w.nodeNamed(m.nodeName); m.node == nil {
		m.node = &node{Node: corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: m.nodeName, UID: types.UID(w.next("node")), Labels: map[string]string{v1alpha1.LabelManaged: "true"}},
			Spec:       corev1.NodeSpec{ProviderID: m.providerID, Taints: []corev1.Taint{karpv1.UnregisteredNoExecuteTaint}},
		}}
		w.nodes = append(w.nodes, m.node)
	}
	w.heartbeat(m)
}

func (w *world) heartbeat(m *machine) {
	m.node.renewed = w.now
	m.node.Status.NodeInfo.MachineID, m.node.Status.NodeInfo.BootID = m.id, m.bootID()
	m.node.setReady(corev1.ConditionTrue, w.now)
}

func (n *node) setReady(status corev1.ConditionStatus, now time.Time) {
	if len(n.Status.Conditions) == 0 || n.Status.Conditions[0].Status != status {
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, LastTransitionTime: metav1.NewTime(now)}}
	}
}

func (n *node) ready() bool { return n.Status.Conditions[0].Status == corev1.ConditionTrue }

func (w *world) nodeNamed(name string) *node {
	return first(w.nodes, func(n *node) bool { return n.Name == name })
}

func first[T any](all []*T, is func(*T) bool) *T {
	if i := slices.IndexFunc(all, is); i >= 0 {
		return all[i]
	}
	return nil
}

// pass lets time go by.
func (w *world) pass(d time.Duration) {
	w.now = w.now.Add(d)
	for _, m := range w.machines {
		if w.register(m); m.speaks() {
			w.heartbeat(m)
		}
	}
	for _, n := range w.nodes {
		if w.now.Sub(n.renewed) > leaseDuration {
			n.setReady(corev1.ConditionUnknown, w.now)
		}
	}
}
