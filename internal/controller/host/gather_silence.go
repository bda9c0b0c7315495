package host

import (
	"cmp"
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

func (p *pass) gatherLease(ctx context.Context) (err error) {
	if p.facts.NeedsLease() {
		p.facts.Lease, err = p.c.leaseOf(ctx, p.facts.Node)
	}
	return err
}

// leaseOf returns the last sign of life of a Node's kubelet, which is its registration if it has no Lease.
func (c *Controller) leaseOf(ctx context.Context, node *corev1.Node) (*plan.Lease, error) {
	var lease coordinationv1.Lease
	if err := c.Live.Get(ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: node.Name}, &lease); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the lease of Node %s: %w", node.Name, err)
	}
	const kubeletDefault = int32(40)
	found := &plan.Lease{Renewed: node.CreationTimestamp.Time, Duration: time.Duration(*cmp.Or(lease.Spec.LeaseDurationSeconds, new(kubeletDefault))) * time.Second}
	if renewed := lease.Spec.RenewTime; renewed != nil && renewed.After(found.Renewed) {
		found.Renewed = renewed.Time
	}
	return found, nil
}

func (p *pass) gatherZone(context.Context) error {
	f := &p.facts
	if !f.Probe.Silent() || f.Host.Status.UnreachableSince == nil || f.Node == nil && f.Host.Status.ClaimRef == nil {
		return nil
	}
	recount := func(zones *pool.Zones, hosts []*v1alpha1.SSHHost) { *zones = pool.NewZones(hosts) }
	p.c.zones.consult(p.c.Hosts, min(time.Second, f.ProbeInterval/4), recount, func(zones *pool.Zones) { f.Zone = p.session.outage.Update(*f, *zones) })
	return nil
}
