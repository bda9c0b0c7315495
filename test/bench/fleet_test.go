package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/dev/simpool"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

const (
	// probeInterval is the controller's default.
	probeInterval = 30 * time.Second
	// sweeps is how many probes of each host a measurement spans. They take two
	// minutes, in which Go collects garbage at least once.
	sweeps = 4
)

// A fleet is a simulated pool whose controller has its default settings.
type fleet struct {
	*simpool.Pool
	b          *testing.B
	controller *simpool.Controller
	hosts      []*simpool.Host
}

func newFleet(b *testing.B, size int, flags ...string) *fleet {
	b.Helper()
	f := &fleet{Pool: simpool.Start(b, v1alpha1.ProfileReference{Builtin: "kubeadm"}), b: b}
	f.controller = f.StartController(flags...)
	f.growTo(size)
	return f
}

func (f *fleet) growTo(size int) time.Duration {
	took := timed(func() {
		f.hosts = append(f.hosts, f.AddHosts(size-len(f.hosts), "a")...)
		f.AwaitState(v1alpha1.HostAvailable, f.hosts...)
	})
	f.b.Logf("enrolling up to %d hosts took %v", size, took)
	return took
}

// alone runs a measurement as a benchmark of its own, so that its pool has ended before the next one starts.
func alone(b *testing.B, name string, measure func(*testing.B)) {
	b.Helper()
	if !b.Run(name, measure) {
		b.FailNow()
	}
}

func BenchmarkEnrol(b *testing.B) {
	enrol := func(size int) (took time.Duration) {
		alone(b, fmt.Sprint(size), func(b *testing.B) {
			b.Helper()
			f := newFleet(b, 0)
			f.awaitClass()
			took = f.growTo(size)
		})
		return took
	}
	small := enrol(500)
	reportRatio("enrol_growth_10x", enrol(5000), small, 10)
}

// awaitClass keeps the controller's start out of a measurement.
func (f *fleet) awaitClass() {
	f.Await(func() error {
		var class v1alpha1.SSHNodeClass
		if err := f.Admin.Get(f.b.Context(), client.ObjectKey{Name: "default"}, &class); err != nil || class.Status.Active != nil {
			return err
		}
		return errors.New("the class is not accepted")
	})
}

func BenchmarkBusy(b *testing.B) {
	f := newFleet(b, 2*rounds)
	calm, _ := f.cycle(f.hosts[:rounds])
	enrolling := f.AddHosts(2000, "a")
	busy, _ := f.cycle(f.hosts[rounds:])
	if !slices.ContainsFunc(enrolling, func(h *simpool.Host) bool { return f.Status(h).State != v1alpha1.HostAvailable }) {
		b.Fatal("the enrolment ended before the joins did")
	}
	reportRatio("busy_join_ratio", busy, calm, 1.5)
}

// sweep waits for as many probes as there are hosts, and calls meanwhile now and then.
func (f *fleet) sweep(meanwhile func()) {
	target := f.Probes() + len(f.hosts)
	f.Await(func() error {
		if meanwhile(); f.Probes() < target {
			return errors.New("the hosts are not being probed")
		}
		return nil
	})
}

func BenchmarkTrouble(b *testing.B) {
	f := newFleet(b, 1000)

	edited := time.Now()
	f.editSecret()
	report("secret_edit_peak_logins", f.peakLogins(edited), 100, "in any one second, of 1000")

	f.controller.Stop(syscall.SIGKILL)
	restarted := time.Now()
	f.controller = f.StartController("--disable-leader-election")
	f.sweep(func() {})
	report("restart_peak_logins", f.peakLogins(restarted), 100, "in any one second, of 1000")

	// A claim gets the first rested host by name, so none is spent on a silent one.
	healthy, silent := f.hosts[:800], f.hosts[800:]
	calmJoin, calmLeave := f.cycle(healthy[:rounds])
	silenced := time.Now()
	for _, h := range silent {
		h.SetLink(simpool.Silent)
	}
	f.AwaitState(v1alpha1.HostUnhealthy, silent...)
	join, leave := f.cycle(healthy[rounds : 2*rounds])
	f.sweep(func() {})
	reportRatio("silent_join_ratio", join, calmJoin, 1.5)
	reportRatio("silent_leave_ratio", leave, calmLeave, 1.5)
	report("silent_probe_gap_s", longestGap(healthy[2*rounds:], silenced).Seconds(), probeInterval.Seconds()+1, "the longest of any healthy host")
}

// editSecret gives the SSH Secret the key of every host, and waits until each has been logged in to again.
func (f *fleet) editSecret() {
	edited := time.Now()
	var knownHosts strings.Builder
	for _, h := range f.hosts {
		knownHosts.WriteString(h.KnownHost())
	}
	f.Check(f.Admin.Patch(f.b.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: pool.Namespace, Name: simpool.Secret}},
		client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"stringData": {"knownHosts": %q}}`, &knownHosts))))
	f.Await(func() error {
		if slices.ContainsFunc(f.hosts, func(h *simpool.Host) bool { return !slices.ContainsFunc(h.Tally().Connected, edited.Before) }) {
			return errors.New("not every host has been logged in to again")
		}
		return nil
	})
}

// cycle times how long each host in turn takes to join for a new claim, and to leave when that is deleted.
func (f *fleet) cycle(hosts []*simpool.Host) (join, leave time.Duration) {
	var joins, leaves samples
	for _, h := range hosts {
		await := func(holds func() bool) {
			f.Await(func() error {
				if !holds() {
					return fmt.Errorf("%s is stuck: %+v", h.Name, f.Status(h))
				}
				return nil
			})
		}
		var claim *karpv1.NodeClaim
		joins.add(timed(func() {
			claim = f.AddClaim()
			await(h.Registered)
		}))
		await(func() bool { ref := f.Status(h).ClaimRef; return ref != nil && ref.ReadyAt != nil })
		leaves.add(timed(func() {
			f.Check(f.Admin.Delete(f.b.Context(), claim))
			await(h.Off)
		}))
		f.AwaitState(v1alpha1.HostAvailable, h)
	}
	return joins.median(), leaves.median()
}

func (f *fleet) peakLogins(since time.Time) (peak float64) {
	perSecond := map[int64]float64{}
	for _, h := range f.hosts {
		for _, at := range h.Tally().Connected {
			if at.After(since) {
				perSecond[at.Unix()]++
				peak = max(peak, perSecond[at.Unix()])
			}
		}
	}
	return peak
}

func longestGap(hosts []*simpool.Host, since time.Time) (longest time.Duration) {
	for _, h := range hosts {
		probed := append(slices.Clone(h.Tally().Probed), time.Now())
		for i := 1; i < len(probed); i++ {
			if probed[i].After(since) {
				longest = max(longest, probed[i].Sub(probed[i-1]))
			}
		}
	}
	return longest
}
