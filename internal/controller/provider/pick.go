package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/utils/resources"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// A candidate is a free host that suits a claim.
type candidate struct {
	host         *v1alpha1.SSHHost
	shape        pool.Shape
	capacityType string
}

// A wish is what a claim asks of a host.
type wish struct {
	class        *v1alpha1.SSHNodeClass
	requests     corev1.ResourceList
	requirements scheduling.Requirements
	// hostnames and reservations are kept apart, since a host may have been named or forgotten since the claim was made.
	hostnames, reservations *scheduling.Requirement
}

func (p *Provider) wishOf(class *v1alpha1.SSHNodeClass, claim *karpv1.NodeClaim) wish {
	all := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	all.Add(scheduling.NewLabelRequirements(pool.Only(claim.Labels, p.hostLabels)).Values()...) // Karpenter copies them to the Node.
	w := wish{class, claim.Spec.Resources.Requests, all, all.Get(pool.LabelHostname), all[pool.LabelReservation]}
	delete(all, pool.LabelHostname)
	delete(all, pool.LabelReservation)
	return w
}

// pick sets aside the best free host for a claim, until unpick.
func (p *Provider) pick(ctx context.Context, class *v1alpha1.SSHNodeClass, claim *karpv1.NodeClaim) (candidate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	hosts := p.hosts.Find(store.HostsByClass, class.Name)
	w := p.wishOf(class, claim)
	for taken := p.picked.Clone(); ; {
		c, found := p.best(w, hosts, taken)
		if !found {
			return candidate{}, cloudprovider.NewInsufficientCapacityError(
				fmt.Errorf("none of the %d hosts of SSHNodeClass %s is free and matches the NodeClaim", len(hosts), class.Name))
		}
		switch has, err := p.isSpokenFor(ctx, c.host, claim); {
		case err != nil:
			return candidate{}, err
		case !has:
			p.picked.Insert(c.host.Name)
			return c, nil
		}
		taken.Insert(c.host.Name)
	}
}

func (p *Provider) unpick(host *v1alpha1.SSHHost) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.picked.Delete(host.Name)
}

// best returns the host that should serve a claim. Claims are picked for one at
// a time, so the costly tests are kept for a host that would beat the best so far.
func (p *Provider) best(w wish, hosts []*v1alpha1.SSHHost, taken sets.Set[string]) (chosen candidate, found bool) {
	kubelet, accepted := pool.KubeletOf(w.class), map[pool.Shape]string{}
	for _, host := range hosts {
		if !pool.Offers(w.class, host) || taken.Has(host.Name) || !w.hostnames.Has(pool.Hostname(host)) || found && preference(host, chosen.host) > 0 {
			continue
		}
		shape := pool.ShapeOf(host)
		if w.reservations != nil && w.reservations.Has(pool.Hostname(host)) {
			shape.Hostname = pool.Hostname(host)
		}
		capacityType, known := accepted[shape]
		if !known {
			capacityType = p.acceptedAs(w, shape)
			accepted[shape] = capacityType
		}
		if capacityType != "" && resources.Fits(w.requests, pool.Allocatable(pool.Capacity(host, kubelet), kubelet)) {
			chosen, found = candidate{host, shape, capacityType}, true
		}
	}
	return chosen, found
}

// acceptedAs returns the first capacity type as which a claim accepts a shape, or "".
func (p *Provider) acceptedAs(w wish, shape pool.Shape) string {
	for _, capacityType := range pool.CapacityTypes {
		offered := p.requirements(shape.Labels(w.class.Name, capacityType))
		if w.requirements.Intersects(offered) == nil && (w.reservations == nil || scheduling.NewRequirements(w.reservations).Intersects(offered) == nil) {
			return capacityType
		}
	}
	return ""
}

// soonestFirst orders the states of hosts on offer by how soon they can join.
var soonestFirst = []v1alpha1.HostState{v1alpha1.HostAvailable, v1alpha1.HostWaking, v1alpha1.HostOff, v1alpha1.HostPoweringOff}

// preference orders hosts: first those with no GPU, then those that
// are awake, then those that have not failed lately, and among them the cheapest.
func preference(a, b *v1alpha1.SSHHost) int {
	return cmp.Or(
		cmp.Compare(min(pool.GPUs(a), 1), min(pool.GPUs(b), 1)),
		cmp.Compare(slices.Index(soonestFirst, a.Status.State), slices.Index(soonestFirst, b.Status.State)),
		failedAt(a).Compare(failedAt(b)),
		cmp.Compare(pool.GPUs(a), pool.GPUs(b)),
		cmp.Compare(pool.Amount(a, corev1.ResourceCPU), pool.Amount(b, corev1.ResourceCPU)),
		cmp.Compare(len(a.Spec.Capacity)+len(a.Status.ObservedCapacity), len(b.Spec.Capacity)+len(b.Status.ObservedCapacity)), // Devices are kept for pods that ask for them.
		restsUntil(a).Compare(restsUntil(b)),
		cmp.Compare(a.Name, b.Name), // The same few hosts serve, and keep their images.
	)
}

// rest is how long after a claim a host yields to its like. Its next Node has
// the name of its last, which whatever waits for that one to go would mistake.
const rest = 10 * time.Minute

// restsUntil returns the zero time for a host that has rested.
func restsUntil(host *v1alpha1.SSHHost) time.Time {
	if released := host.Status.ReleasedAt; released != nil && time.Since(released.Time) < rest {
		return released.Add(rest)
	}
	return time.Time{}
}

func failedAt(host *v1alpha1.SSHHost) time.Time {
	if host.Status.LastFailure == nil {
		return time.Time{}
	}
	return host.Status.LastFailure.Time.Time
}

// isSpokenFor catches a Node or another claim that the host controller has yet to act on.
func (p *Provider) isSpokenFor(ctx context.Context, host *v1alpha1.SSHHost, claim *karpv1.NodeClaim) (bool, error) {
	claims, err := store.ClaimsNaming(ctx, p.cache, host.Name)
	nodes := p.hosts.Nodes()
	taken := nodes.Own(host) != nil || nodes.Named(pool.NodeName(host)) != nil ||
		slices.ContainsFunc(claims, func(other *karpv1.NodeClaim) bool { return other.UID != claim.UID })
	return taken, err
}
