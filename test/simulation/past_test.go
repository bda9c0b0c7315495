package simulation

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// A backup can be from any moment, however short, and the class may have moved on since.
func TestNoStatusFromItsPastCostsAHostItsClaim(t *testing.T) {
	restores := 0
	for seed := range uint64(300) {
		w := play(episode(seed), "", true)
		w.release(true)
		w.window = time.Time{} // In an open window, a host that has lost the record of its patch is due again.
		for _, h := range w.hosts {
			if h.object.Status.State != v1alpha1.HostInUse {
				continue
			}
			claim := w.claimsNaming(h)[0]
			for _, old := range slices.Clone(h.past) {
				if ref := old.ClaimRef; ref != nil && ref.UID == claim.UID && ref.Failed {
					continue // That verdict still stands.
				}
				w.story, h.object.Status = nil, *old.DeepCopy()
				for range 3 {
					w.catchUp(h)
					w.karpenter()
					w.pass(probeInterval)
				}
				if restores++; w.broken != "" || claim.DeletionTimestamp != nil || h.object.Status.State != v1alpha1.HostInUse {
					t.Fatalf("seed %d: %s serves %s, and gets back the status %+v\n%s", seed, h.name, claim.Name, old, strings.Join(w.story, "\n"))
				}
			}
		}
	}
	if restores < 1000 {
		t.Errorf("%d restores prove little", restores)
	}
}
