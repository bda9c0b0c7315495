package bench

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kpssh/karpenter-provider-ssh/internal/dev/simpool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// BenchmarkOff compares the same hosts, idle and then powered off.
func BenchmarkOff(b *testing.B) {
	const zones, zoneSize = 100, 10 // First sleeps take turns within a zone.
	f := newFleet(b, 0)
	for zone := range zones {
		f.hosts = append(f.hosts, f.AddHosts(zoneSize, fmt.Sprint("zone-", zone), simpool.WithBMC)...)
	}
	f.AwaitState(v1alpha1.HostAvailable, f.hosts...)
	f.editSecret() // Hosts that are Off are dialled again and again, each time with the whole fleet's keys.
	idle := f.idle(sweeps)

	f.Check(f.Admin.Patch(b.Context(), &v1alpha1.SSHNodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}},
		client.RawPatch(types.MergePatchType, []byte(`{"spec": {"power": {"offAfter": "0s"}}}`))))
	for _, h := range f.hosts {
		f.Await(func() error {
			if status := f.Status(h); status.State != v1alpha1.HostOff || status.Power.Tested == "" {
				return fmt.Errorf("%s is not asleep: %+v", h.Name, status)
			}
			return nil
		})
	}
	const pollSweeps = 6 // Each BMC is read once in so many.
	off := f.idle(pollSweeps)
	report("off_cores_ratio", off.cores/idle.cores, 1, "%.3f over %.3f cores", off.cores, idle.cores)
	report("off_writes_1000", off.writes, 0, "the mean of %d sweeps", pollSweeps)
}
