package host

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// gatherNode finds the Node that the machine registered.
func (p *pass) gatherNode(ctx context.Context) error {
	ips := p.session.addresses
	if p.facts.Host.Status.ClaimRef != nil && p.facts.Host.Status.ProviderID == "" {
		p.facts.NodeIPs = p.expectedIPs(ctx)
		ips = slices.Concat(ips, p.facts.NodeIPs)
	}
	nodes := p.c.Hosts.Nodes()
	p.facts.Node = nodes.Own(p.facts.Host, ips...)
	p.facts.NameTaken = p.facts.Node == nil && nodes.Named(pool.NodeName(p.facts.Host)) != nil
	if p.facts.Node != nil {
		_, p.facts.Untainted = p.c.untainted.Load(p.facts.Node.UID)
	}
	return nil
}

// expectedIPs returns spec.nodeAddress, or else what spec.address resolves to.
func (p *pass) expectedIPs(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	address := cmp.Or(p.facts.Host.Spec.NodeAddress, p.facts.Host.Spec.Address)
	resolved, err := net.DefaultResolver.LookupNetIP(ctx, "ip", address)
	if err != nil {
		return []string{address} // It matches no Node, and shows in the message.
	}
	var ips []string
	for _, ip := range resolved {
		ips = append(ips, ip.Unmap().String())
	}
	slices.Sort(ips)
	return ips
}

// gatherNodeOwner finds another host's or another autoscaler's hold on the Node of an unclaimed host.
func (p *pass) gatherNodeOwner(ctx context.Context) error {
	var claims karpv1.NodeClaimList
	if err := p.c.Client.List(ctx, &claims, store.ClaimsByProviderID.Is(p.facts.Node.Spec.ProviderID)); err != nil {
		return fmt.Errorf("listing NodeClaims: %w", err)
	}
	for _, claim := range claims.Items {
		if !store.IsOurs(claim.Spec.NodeClassRef) || claim.Annotations[v1alpha1.AnnotationHost] != p.facts.Host.Name {
			p.facts.NodeOwner = "NodeClaim " + claim.Name
		}
	}
	if nodePool := p.facts.Node.Labels[karpv1.NodePoolLabelKey]; p.facts.NodeOwner == "" && nodePool != "" && p.facts.Node.Labels[v1alpha1.LabelManaged] == "" {
		p.facts.NodeOwner = "another Karpenter's NodePool " + nodePool
	}
	return nil
}
