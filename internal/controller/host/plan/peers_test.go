package plan

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

func TestACensusThatIsKeptEqualsANewOne(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	states := []v1alpha1.HostState{v1alpha1.HostAvailable, v1alpha1.HostWaking, v1alpha1.HostInstalling, v1alpha1.HostInUse}
	var kept Census
	byName := map[string]*v1alpha1.SSHHost{}
	for step := range 500 {
		for range r.IntN(4) {
			host := warm().Host
			host.Name, host.Labels = strconv.Itoa(r.IntN(12)), map[string]string{corev1.LabelTopologyZone: strconv.Itoa(r.IntN(3))}
			host.Status.NodeClass, host.Status.State = strconv.Itoa(r.IntN(2)), states[r.IntN(len(states))]
			byName[host.Name] = host
		}
		delete(byName, strconv.Itoa(r.IntN(24)))
		hosts := slices.Collect(maps.Values(byName))
		var anew Census
		anew.Update(hosts)
		if kept.Update(hosts); !reflect.DeepEqual(kept.names, anew.names) {
			t.Fatalf("after step %d, the census has %v, want %v", step, kept.names, anew.names)
		}
	}
}
