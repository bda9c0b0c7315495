package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// ClaimsNaming returns the cache's own NodeClaims that were launched on a host.
func ClaimsNaming(ctx context.Context, cache client.Reader, host string) ([]*karpv1.NodeClaim, error) {
	return ListClaims(ctx, cache, claimsByHost.Is(host))
}

// ListClaims returns the cache's own NodeClaims that are this provider's.
func ListClaims(ctx context.Context, cache client.Reader, selection ...client.ListOption) (claims []*karpv1.NodeClaim, err error) {
	var list karpv1.NodeClaimList
	if err := cache.List(ctx, &list, append(selection, client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, fmt.Errorf("listing NodeClaims: %w", err)
	}
	for i := range list.Items {
		if IsOurs(list.Items[i].Spec.NodeClassRef) {
			claims = append(claims, &list.Items[i])
		}
	}
	return claims, nil
}

// NodePoolsOf returns the cache's own NodePools that use a class, sorted by name.
func NodePoolsOf(ctx context.Context, cache client.Reader, class string) (nodePools []*karpv1.NodePool, err error) {
	var list karpv1.NodePoolList
	if err := cache.List(ctx, &list, client.MatchingFields{"spec.template.spec.nodeClassRef.name": class}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing NodePools: %w", err)
	}
	for i := range list.Items {
		if IsOurs(list.Items[i].Spec.Template.Spec.NodeClassRef) {
			nodePools = append(nodePools, &list.Items[i])
		}
	}
	slices.SortFunc(nodePools, func(a, b *karpv1.NodePool) int { return cmp.Compare(a.Name, b.Name) })
	return nodePools, nil
}
