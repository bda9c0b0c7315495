package budget

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodeutil "sigs.k8s.io/karpenter/pkg/utils/node"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// A census is a class's hosts and nodes at one moment. Its objects must not be changed.
type census struct {
	taken, window time.Time
	// hosts and nodePools are sorted by name.
	hosts     []*v1alpha1.SSHHost
	nodePools []*karpv1.NodePool
	// claims has the state of each NodeClaim, and claimed the hosts that they name.
	claims  []claimState
	claimed sets.Set[string]
	// spares has, by the host that each is to relieve, the spares that are joining or have just joined.
	spares map[string]*karpv1.NodeClaim
	// offered has the hosts that a claim could take, by [kindOf].
	offered map[pool.Shape][]*v1alpha1.SSHHost
}

type claimState struct {
	nodePool, host string
	// relieves names the host for which this claim is a spare that still counts.
	relieves string
	working  bool
}

// takeCensus reads the NodeClaims from claimsFrom, and all else from the cache.
func (b *Budget) takeCensus(ctx context.Context, class *v1alpha1.SSHNodeClass, claimsFrom client.Reader) (*census, error) {
	c := &census{taken: time.Now(), claimed: sets.New[string](), spares: map[string]*karpv1.NodeClaim{}, offered: map[pool.Shape][]*v1alpha1.SSHHost{}}
	c.window = pool.Window(class, c.taken)
	c.hosts = b.Hosts.Find(store.HostsByClass, class.Name)
	slices.SortFunc(c.hosts, func(a, b *v1alpha1.SSHHost) int { return cmp.Compare(a.Name, b.Name) })
	for _, host := range c.hosts {
		if class.DeletionTimestamp == nil && pool.Offers(class, host) {
			c.offered[kindOf(host)] = append(c.offered[kindOf(host)], host)
		}
	}
	var err error
	if c.nodePools, err = store.NodePoolsOf(ctx, b.Client, class.Name); err != nil {
		return nil, err
	}
	claims, err := store.ListClaims(ctx, claimsFrom, client.MatchingLabels{karpv1.NodeClassLabelKey(store.ClassKind): class.Name})
	if err != nil {
		return nil, err
	}
	for _, claim := range claims {
		state := claimState{nodePool: claim.Labels[karpv1.NodePoolLabelKey], host: claim.Annotations[v1alpha1.AnnotationHost]}
		if state.working, err = b.working(ctx, claim); err != nil {
			return nil, err
		}
		if holdsTurn(claim, c.taken) {
			state.relieves = claim.Annotations[annotationSpareFor]
			c.spares[state.relieves] = claim
		}
		c.claims, c.claimed = append(c.claims, state), c.claimed.Insert(state.host)
	}
	return c, nil
}

// working reports whether a claim's node is up and not on its way out.
func (b *Budget) working(ctx context.Context, claim *karpv1.NodeClaim) (bool, error) {
	if claim.DeletionTimestamp != nil || initializedAt(claim).IsZero() {
		return false, nil
	}
	var node corev1.Node
	if err := b.Client.Get(ctx, client.ObjectKey{Name: claim.Status.NodeName}, &node, client.UnsafeDisableDeepCopy); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return nodeutil.GetCondition(&node, corev1.NodeReady).Status == corev1.ConditionTrue &&
		!slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&karpv1.DisruptedNoScheduleTaint) }), nil
}

// nodePoolOf returns the NodePool whose budget holds for a node, or nil. One that is taken over goes by the first of its class.
func (c *census) nodePoolOf(r Request) *karpv1.NodePool {
	for _, nodePool := range c.nodePools {
		if r.Claim == nil || r.Claim.Labels[karpv1.NodePoolLabelKey] == nodePool.Name {
			return nodePool
		}
	}
	return nil
}

// count returns how many nodes a budget is a share of, and how many other than the requester's are out.
func (c *census) count(nodePool *karpv1.NodePool, r Request) (nodes, out int) {
	away := sets.New[string]()
	for _, claim := range c.claims {
		switch {
		case nodePool == nil || claim.nodePool != nodePool.Name:
			continue
		case claim.relieves != "":
			away.Insert(claim.relieves)
			continue
		case !claim.working && claim.host == "":
			out++
		case !claim.working:
			away.Insert(claim.host)
		}
		nodes++
	}
	for _, host := range c.hosts {
		if c.claimed.Has(host.Name) || pool.IsTesting(host) && !r.Drift {
			continue
		}
		// A host outlasts its NodeClaim, and a node that is taken over has none.
		if isReturning(host, r.Drift, c.taken) {
			away.Insert(host.Name)
			nodes++
		} else if host.Status.NodeName != "" {
			nodes++
		}
	}
	return nodes, out + away.Delete(r.Host.Name).Len()
}

// rejoinGrace is how long a freed host is expected to be claimed by the pods that it lost.
const rejoinGrace = time.Minute

// isReturning reports whether a host with no NodeClaim is on its way back to service, so that its pods may be
// waiting for it. Where nodes are replaced in place, one that fails to get back counts too, which stops the roll.
func isReturning(host *v1alpha1.SSHHost, drift bool, now time.Time) bool {
	status := &host.Status
	switch {
	case status.TakingOver, status.State == v1alpha1.HostLeaving && status.ClaimRef != nil, pool.OpenUpkeep(host) != nil && !pool.UpkeepFailed(host):
		return true
	case !drift || status.State == v1alpha1.HostMaintenance || pool.Asleep(host):
		return false
	case status.State == v1alpha1.HostAvailable:
		return now.Sub(status.StateSince.Time) < rejoinGrace
	}
	return status.State != v1alpha1.HostUnhealthy || status.Revision != ""
}
