package controller_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

const (
	kubelet    = "kubelet.service"
	binary     = "/usr/bin/kubelet"
	credential = "/var/lib/kubelet/pki/client.pem"
)

// A machine stands in for a host and its kubelet. It fails its test when the
// controller does what must never happen to a machine.
type machine struct {
	t    *testing.T
	name string
	ip   netip.Addr

	mu sync.Mutex
	state
}

type state struct {
	survey  runtime.Survey
	hostKey string
	// target is how the controller last reached it.
	target runtime.Target
	files  map[string]bool
	// running and enabled are the kubelet's; node is the Node that it registered.
	running, enabled bool
	node             types.UID
	// unconfigured says that the kubelet has no kubeconfig, so that it is no member even while it is on.
	unconfigured bool
	// given is what the last install or join was told.
	given profile.Context
	// calls lists the changes made, such as "join fake@1.0.0"; probes counts surveys, answered or not.
	calls  []string
	probes int
	// journal holds what the controller has written there.
	journal string
	// onPower is told when the machine goes off or on.
	onPower func(on bool)
	// wantsReboots is how many installs or patches to come ask for a reboot.
	wantsReboots int

	// Faults.
	down runtime.SSHReason
	// fails returns the error that a call has instead of its effect. It runs without the lock.
	fails func(ctx context.Context, call string) error
	// afterLeave spoils the profile's leave, and register the Node that the kubelet makes.
	afterLeave func(*state)
	register   func(*corev1.Node) bool
	// afterPatch and afterBoot are what a patch and a reboot do besides.
	afterPatch, afterBoot func(*state)
	// poweredOff says why it is down. afterShutdown is what a shutdown does in place of that.
	poweredOff    bool
	afterShutdown func(*state)
	// starters are what would start the kubelet again. If upheld, they do so at once.
	starters []string
	upheld   bool
	// joinLingers keeps a join from returning once the kubelet runs.
	joinLingers bool
	// mayLoseNode excuses a Node that is deleted under the running kubelet.
	mayLoseNode bool
	reportedID  string
}

func (m *machine) change(f func(*state)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f(&m.state)
}

func (m *machine) now() (s state) {
	m.change(func(current *state) { s, s.calls = *current, slices.Clone(current.calls) })
	return s
}

// count returns how many calls start with prefix.
func (s state) count(prefix string) int {
	return len(slices.DeleteFunc(slices.Clone(s.calls), func(call string) bool { return !strings.HasPrefix(call, prefix) }))
}

func (s state) off() bool { return !s.running && !s.enabled }

// serves reports whether the kubelet runs for a NodeClaim, and not for a test.
func (m *machine) serves() bool {
	now := m.now()
	return now.running && now.given.Node.Labels[v1alpha1.LabelTestJoin] == ""
}

// startKubelet registers a Node, as a kubelet does once each time that it starts.
func (m *machine) startKubelet(s *state, given profile.Node) error {
	s.running, s.enabled, s.files[credential] = true, true, true
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: given.Name, Labels: given.Labels},
		Spec:       corev1.NodeSpec{ProviderID: cmp.Or(given.ProviderID, s.reportedID)},
		Status: corev1.NodeStatus{
			Capacity: corev1.ResourceList{
				"cpu": *resource.NewQuantity(int64(s.survey.CPUs), resource.DecimalSI), "memory": resource.MustParse("8Gi"), "pods": resource.MustParse("110"),
			},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: cmp.Or(given.Address, m.ip.String())}},
			NodeInfo:   corev1.NodeSystemInfo{MachineID: s.survey.MachineID, BootID: s.survey.BootID},
		},
	}
	for _, text := range given.Taints {
		pair, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	if s.register != nil && !s.register(node) {
		return nil
	}
	if err := admin.Create(context.Background(), node); err != nil {
		return client.IgnoreAlreadyExists(err)
	}
	s.node = node.UID
	return nil
}

func (m *machine) stopKubelet(s *state) {
	if s.upheld {
		return
	}
	if s.running && s.node != "" && !s.mayLoseNode {
		var node corev1.Node
		if err := admin.Get(context.Background(), client.ObjectKey{Name: m.name}, &node); apierrors.IsNotFound(err) || err == nil && node.UID != s.node {
			m.t.Errorf("%s: its Node was deleted under the running kubelet", m.name)
		}
	}
	s.running, s.enabled, s.node = false, false, ""
}

// fleet holds the machines of all running tests, by address.
type fleet struct {
	byAddress sync.Map
	last      atomic.Uint32
}

var machines fleet

func (f *fleet) add(t *testing.T, name string) *machine {
	t.Helper()
	n := f.last.Add(1)
	m := &machine{t: t, name: name, ip: netip.AddrFrom4([4]byte{198, 18, byte(n >> 8), byte(n)})}
	m.state = state{hostKey: "SHA256:" + name, files: map[string]bool{}, survey: runtime.Survey{
		Arch: "amd64", CPUs: 4, Memory: 8 << 30, Disk: 100 << 30, DiskFree: 50 << 30,
		MachineID: fmt.Sprintf("%032x", n), BootID: fmt.Sprint("boot-", n), Addresses: []netip.Addr{m.ip},
		SystemUUID: fmt.Sprintf("4c4c4544-0000-4000-8000-%012x", n),
		Networks:   []runtime.Network{{Address: netip.PrefixFrom(m.ip, 15), MAC: fmt.Sprintf("02:00:00:00:%02x:%02x", byte(n>>8), byte(n))}},
	}}
	f.byAddress.Store(m.ip.String(), m)
	t.Cleanup(func() { m.change(func(s *state) { s.down, s.fails = runtime.Unreachable, nil }) })
	return m
}

func (f *fleet) connect(target runtime.Target) host.Machine {
	return &link{pin: target.Fingerprint, target: target}
}

// redirect makes the address of one machine lead to another, as a name that resolves anew does.
func (f *fleet) redirect(from, to *machine) { f.byAddress.Store(from.ip.String(), to) }

// A link is the controller's connection to a machine.
type link struct {
	*machine      // the one that answered last
	pin, accepted string
	target        runtime.Target
	expected      *runtime.Identity
}

func (l *link) Expect(want runtime.Identity) { l.expected = &want }

// isExpected is the check that a real machine makes before a command or a change.
func (l *link) isExpected(s *state) bool {
	want, got := l.expected, s.survey
	if want == nil {
		l.t.Errorf("%s was not told what machine it should be", l.name)
		return true
	}
	return !got.ControlPlane && cmp.Or(want.MachineID, got.MachineID) == got.MachineID &&
		cmp.Or(got.Marks.Cluster, want.Cluster) == want.Cluster && cmp.Or(got.Marks.Host, want.Host) == want.Host &&
		(got.Marks.Cluster != "" || cmp.Or(want.BootID, got.BootID) == got.BootID)
}

func (l *link) dial() *link {
	m, _ := machines.byAddress.Load(l.target.Address)
	l.machine = m.(*machine)
	return l
}

func (l *link) Fingerprint() string { return l.accepted }

func (l *link) Close() error { return nil }

// do performs a call, unless a fault is in the way.
func (l *link) do(ctx context.Context, call string, effect func(*state) error) (err error) {
	var fails func(context.Context, string) error
	l.dial().change(func(s *state) {
		switch pin := cmp.Or(l.pin, l.accepted); {
		case s.down != "":
			err = &runtime.SSHError{Reason: s.down, Err: fmt.Errorf("ssh to %s: %s", l.ip, s.down)}
		case pin != "" && pin != s.hostKey && len(l.target.KnownHosts) == 0:
			err = &runtime.SSHError{Reason: runtime.HostKeyMismatch, Err: errors.New("the host key has changed")}
		case !strings.HasPrefix(call, "read ") && !l.isExpected(s):
			err = &runtime.PhaseError{Err: runtime.ErrWrongMachine, OnlyLooked: true}
		default:
			l.accepted, s.target, fails = s.hostKey, l.target, s.fails
			if !strings.HasPrefix(call, "read ") {
				s.calls = append(s.calls, call)
			}
		}
	})
	if err == nil && fails != nil {
		err = fails(ctx, call)
	}
	if err == nil {
		l.change(func(s *state) { err = effect(s) })
	}
	return err
}

func (l *link) Survey(ctx context.Context, d profile.Declaration) (survey runtime.Survey, err error) {
	l.dial().change(func(s *state) { s.probes++ })
	err = l.do(ctx, "read survey", func(s *state) error {
		survey = s.survey
		if !s.off() && !s.unconfigured {
			survey.Agents = append(slices.Clone(survey.Agents), kubelet)
		}
		if !s.off() && slices.Contains(d.Units, kubelet) {
			survey.UnitsOn = []string{kubelet}
		}
		survey.MissingKeeps = slices.DeleteFunc(slices.Clone(d.Keeps), func(path string) bool { return s.files[path] })
		return nil
	})
	return survey, err
}

func (l *link) ZombieCheck(ctx context.Context, _ *runtime.Profile, _ ...runtime.Option) (reason string, err error) {
	err = l.do(ctx, "read zombie_check", func(s *state) error {
		if s.running {
			reason = "the kubelet runs"
		}
		return nil
	})
	return reason, err
}

func (l *link) FitnessCheck(ctx context.Context, p *runtime.Profile, _ profile.Context) error {
	if err := l.do(ctx, "read fitness_check", func(*state) error { return nil }); err != nil {
		return &runtime.PhaseError{Profile: p.String(), Err: err}
	}
	return nil
}

func (l *link) Reach(ctx context.Context, _, _ string) error {
	return l.do(ctx, "read reach", func(*state) error { return nil })
}

func (l *link) Journal(ctx context.Context, unit string) (text string, err error) {
	err = l.do(ctx, "read journal", func(s *state) error {
		text = unit + ": cannot bootstrap with " + s.given.Secrets["code"]
		return nil
	})
	return text, err
}

func (l *link) ProviderID(ctx context.Context, _ *runtime.Profile, _ profile.Context, _ ...runtime.Option) (id string, err error) {
	err = l.do(ctx, "read provider_id", func(s *state) error { id = s.reportedID; return nil })
	return id, err
}

func (l *link) Mark(ctx context.Context, marks runtime.Marks) error {
	return l.do(ctx, "mark", func(s *state) error { s.survey.Marks = marks; return nil })
}

func (l *link) SwitchOff(ctx context.Context, _ []string) error {
	return l.do(ctx, "switch off", func(s *state) error { l.stopKubelet(s); return nil })
}

func (l *link) Starters(ctx context.Context, _ []string) (ways []string, err error) {
	err = l.do(ctx, "read starters", func(s *state) error { ways = s.starters; return nil })
	return ways, err
}

func (l *link) Install(ctx context.Context, p *runtime.Profile, given profile.Context, beforeChange func() error, _ ...runtime.Option) error {
	if err := l.do(ctx, "read refusals", func(*state) error { return nil }); err != nil {
		return &runtime.PhaseError{Err: err, OnlyLooked: true}
	}
	if err := beforeChange(); err != nil {
		return err
	}
	return l.do(ctx, "install "+p.String(), func(s *state) error {
		if s.survey.Marks.Cluster == "" {
			l.t.Errorf("%s was installed before it was marked", l.name)
		}
		if s.given, s.files[binary] = given, true; s.wantsReboot() {
			return profile.ErrReboot
		}
		return nil
	})
}

func (s *state) wantsReboot() bool {
	s.wantsReboots--
	return s.wantsReboots >= 0
}

func (l *link) Patch(ctx context.Context, p *runtime.Profile, _ profile.Context, _ ...runtime.Option) (mustReboot bool, err error) {
	err = l.do(ctx, "patch "+p.String(), func(s *state) error {
		if !s.off() {
			l.t.Errorf("%s is patched while it is a member", l.name)
		}
		if mustReboot = s.wantsReboot(); s.afterPatch != nil {
			s.afterPatch(s)
		}
		return nil
	})
	return mustReboot, err
}

func (l *link) Reboot(ctx context.Context, bootID string) error {
	return l.do(ctx, "reboot", func(s *state) error {
		if s.survey.BootID == bootID {
			if s.survey.BootID += "+"; s.afterBoot != nil {
				s.afterBoot(s)
			}
		}
		return nil
	})
}

func (l *link) Restart(ctx context.Context, _ []string) error {
	return l.do(ctx, "restart", func(*state) error { return nil })
}

func (l *link) Log(ctx context.Context, lines string) error {
	return l.do(ctx, "read and write the journal", func(s *state) error {
		if !l.isExpected(s) {
			return runtime.ErrWrongMachine
		}
		s.journal += lines
		return nil
	})
}

func (l *link) Join(ctx context.Context, p *runtime.Profile, given profile.Context, _ ...runtime.Option) error {
	defer func() {
		if l.now().joinLingers {
			<-ctx.Done()
		}
	}()
	return l.do(ctx, "join "+p.String(), func(s *state) error {
		if s.running && s.given.Node.ProviderID != given.Node.ProviderID {
			l.t.Errorf("%s joins as %s while it is %s", l.name, given.Node.ProviderID, s.given.Node.ProviderID)
		}
		s.given = given
		id, secret, _ := strings.Cut(given.BootstrapToken, ".")
		var token corev1.Secret
		err := admin.Get(context.Background(), client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "bootstrap-token-" + id}, &token)
		if err != nil || string(token.Data["token-secret"]) != secret || string(token.Data["auth-extra-groups"]) != "system:bootstrappers:kpssh" {
			l.t.Errorf("%s joins with a token that is not valid: %v", l.name, err)
		}
		return l.startKubelet(s, given.Node)
	})
}

func (l *link) Leave(ctx context.Context, p *runtime.Profile, _ ...runtime.Option) error {
	return l.do(ctx, "leave "+p.String(), func(s *state) error {
		joined := s.running
		l.stopKubelet(s)
		if joined && s.afterLeave != nil {
			s.afterLeave(s)
		}
		return nil
	})
}

func (l *link) Uninstall(ctx context.Context, p *runtime.Profile, _ ...runtime.Option) error {
	return l.do(ctx, "uninstall "+p.String(), func(s *state) error { clear(s.files); return nil })
}

// failing is a fault that fails every call that starts with prefix.
func failing(prefix, message string) func(*state) {
	return func(s *state) {
		s.fails = func(_ context.Context, call string) error {
			if strings.HasPrefix(call, prefix) {
				return errors.New(message)
			}
			return nil
		}
	}
}

// hanging is a fault that holds every call that starts with prefix until it is cut off.
func hanging(prefix string) func(*state) {
	return func(s *state) {
		s.fails = func(ctx context.Context, call string) error {
			if strings.HasPrefix(call, prefix) {
				<-ctx.Done()
				return ctx.Err()
			}
			return nil
		}
	}
}

// holding is a fault that holds every call that starts with prefix until release is closed.
func holding(prefix string, release <-chan struct{}) func(*state) {
	return func(s *state) {
		s.fails = func(ctx context.Context, call string) error {
			if strings.HasPrefix(call, prefix) {
				select {
				case <-release:
				case <-ctx.Done():
				}
			}
			return ctx.Err()
		}
	}
}

func down(reason runtime.SSHReason) func(*state) { return func(s *state) { s.down = reason } }

func mended(s *state) {
	s.down, s.fails, s.register, s.afterLeave, s.afterPatch, s.afterBoot = "", nil, nil, nil, nil, nil
}

// JumpFingerprints gives each jump host a key that is named after it.
func (l *link) JumpFingerprints() (all []string) {
	for _, jump := range l.target.Jumps {
		all = append(all, "SHA256:"+jump.Address)
	}
	return all
}
