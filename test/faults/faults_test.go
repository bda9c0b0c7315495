// Package faults puts the controller through a seeded storm of faults, in a
// simulated pool. The seed fixes the faults and their order, but not how far
// the controller has come when each one strikes.
package faults

import (
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/dev/simpool"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

var (
	faults = flag.Int("faults", 100, "the least number of faults that must strike")
	seed   = flag.Uint64("seed", 1, "the seed of the storm")
)

// lull is how many faults strike between two times that the pool must settle.
const lull = 1000

// TestFaults leaves it to the hosts to check, at every step, that none serves
// two claims, none loses its Node under a running kubelet or its kubelet under a
// live claim, and none is changed that is foreign, refused or reached by another's address.
func TestFaults(t *testing.T) {
	s := newStorm(t, *seed)
	for s.total() < *faults {
		start := s.total()
		end := min(start+lull, *faults)
		for s.total() < end-(end-start)/2 || s.total() < end-lull/10 {
			s.deal(s.swingDemand, hostFaults, lossFaults, controllerFaults)
		}
		s.settle()
		s.loseStateAlone()
		// A leak ends with its process, so one leader has to last for a while.
		for s.deal(s.swingDemand, hostFaults, lossFaults); s.total() < end; {
			s.deal(s.swingDemand, hostFaults, lossFaults)
		}
		s.settle()
		t.Logf("settled after %d faults: %v; %v", s.total(), s.tally(), s.work())
	}
	if work := s.work(); work.Joins < len(s.hosts)/2 || work.Leaves < len(s.hosts)/4 {
		t.Errorf("so little work proves little: %v", work)
	}
	s.retire()
}

// work is what the controller has achieved between the faults.
type work struct{ Installs, Joins, Leaves int }

func (w work) String() string {
	return fmt.Sprintf("%d installs, %d joins, %d leaves", w.Installs, w.Joins, w.Leaves)
}

func workOn(h *simpool.Host) work {
	tally := h.Tally()
	return work{tally.Installs, tally.Joins, tally.Leaves}
}

func (s *storm) work() (w work) {
	for _, h := range s.hosts {
		more := workOn(h)
		w = work{w.Installs + more.Installs, w.Joins + more.Joins, w.Leaves + more.Leaves}
	}
	return w
}

// tally counts the faults that have struck, by name.
func (s *storm) tally() map[string]int {
	tally := maps.Clone(s.struck)
	for _, h := range s.all {
		tally["SSH cuts"] += h.Tally().Cuts
	}
	return tally
}

func (s *storm) total() (total int) {
	for _, n := range s.tally() {
		total += n
	}
	return total
}

// checkClaims is the cluster's side of "no host serves two claims".
func (s *storm) checkClaims() {
	claimOf := map[string]string{}
	for _, claim := range s.claims() {
		host := claim.Annotations[v1alpha1.AnnotationHost]
		if other := claimOf[host]; other != "" && host != "" {
			s.t.Fatalf("%s has the claims %s and %s", host, other, claim.Name)
		}
		claimOf[host] = claim.Name
	}
}

// settle ends the faults, and waits for all that must then hold.
func (s *storm) settle() {
	s.mendLinks()
	for _, h := range s.all {
		h.Cut(nil)
	}
	s.endDetour()
	s.callOff()
	s.publish(soundLeave) // A class that has lost its revision has nothing to serve in place of a rejected edit.
	s.awaitProbes()
	s.Await(s.settled)
}

func (s *storm) settled() error {
	var nodes corev1.NodeList
	var tokens corev1.SecretList
	s.Check(s.Cache.List(s.t.Context(), &nodes))
	s.Check(s.Admin.List(s.t.Context(), &tokens, client.MatchingFields{"type": string(corev1.SecretTypeBootstrapToken)}))
	claims, inUse := s.claims(), 0
	for _, h := range s.hosts {
		switch status := s.Status(h); {
		case status.State == v1alpha1.HostAvailable && h.Off() && !h.PoweredOff() && !status.TestJoinOwed:
		case status.State == v1alpha1.HostInUse && serves(h, claims, nodes.Items):
			inUse++
		default:
			return fmt.Errorf("%s is neither in use nor out: %+v\n%s", h.Name, status, h.Log())
		}
	}
	for h, reason := range s.parked {
		if status := s.Status(h); pool.ReadyReason(&status) != reason {
			return fmt.Errorf("%s does not say %s: %+v\n%s", h.Name, reason, status, h.Log())
		}
	}
	tokens.Items = slices.DeleteFunc(tokens.Items, func(token corev1.Secret) bool { return slices.Contains(s.lostTokens, string(token.Data["token-id"])) })
	switch hosts := len(s.all); {
	case len(claims) != inUse || len(nodes.Items) != inUse:
		return fmt.Errorf("%d hosts are in use, with %d claims and %d Nodes", inUse, len(claims), len(nodes.Items))
	case len(tokens.Items) > 0:
		return fmt.Errorf("a token is left: %s", tokens.Items[0].Data["description"])
	case s.Connections() != hosts:
		return fmt.Errorf("%d hosts have %d connections", hosts, s.Connections())
	}
	return nil
}

func serves(h *simpool.Host, claims []karpv1.NodeClaim, nodes []corev1.Node) bool {
	id := h.ProviderID()
	return h.Registered() &&
		slices.ContainsFunc(nodes, func(n corev1.Node) bool { return n.Spec.ProviderID == id && n.DeletionTimestamp == nil }) &&
		slices.ContainsFunc(claims, func(c karpv1.NodeClaim) bool {
			return c.Status.ProviderID == id && c.DeletionTimestamp == nil && c.Status.NodeName == h.Name
		})
}

// forAHost matches the stack of a goroutine that works for one host.
var forAHost = regexp.MustCompile(`.*(/sshhost\.|/crypto/ssh\.|/pkg/sftp\.|/sandbox\.|/controller/host\.).*`)

// retire deletes every SSHHost. Then nothing that the leader has made for one may be left.
func (s *storm) retire() {
	stacks := func() string { return s.leader.Get("/debug/pprof/goroutine?debug=1") }
	if !forAHost.MatchString(stacks()) {
		s.t.Fatal("no goroutine is known to work for a host, so a leak would not show")
	}
	// A second SSHHost that outlasts the first inherits the machine, so the parked ones go first.
	for h := range s.parked {
		s.Check(s.Admin.Delete(s.t.Context(), h.SSHHost()))
		s.AwaitState("", h)
	}
	s.Check(s.Admin.DeleteAllOf(s.t.Context(), &v1alpha1.SSHHost{}, client.InNamespace(pool.Namespace)))
	s.AwaitState("", s.all...)
	s.Await(func() error {
		if leak := forAHost.FindString(stacks()); leak != "" || s.Connections() > 0 {
			return fmt.Errorf("with no hosts, %d connections are open, and a goroutine is in %q", s.Connections(), leak)
		}
		return nil
	})
	for _, h := range s.hosts {
		if !h.Off() {
			s.t.Errorf("%s was let go with its units on\n%s", h.Name, h.Log())
		}
	}
}
