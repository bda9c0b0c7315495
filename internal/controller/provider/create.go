package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// Create claims a free host and returns before it has joined, because one
// NodeClaim without a providerID stops all of Karpenter's scaling. Repeating it
// returns the same host.
func (p *Provider) Create(ctx context.Context, claim *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	class, err := p.readyClass(ctx, claim.Spec.NodeClassRef.Name)
	if err != nil {
		return nil, err
	}
	host, err := p.claimHost(ctx, class, claim)
	if err != nil {
		return nil, err
	}
	if host.Status.ProviderID == "" {
		if host, err = p.awaitProviderID(ctx, host); err != nil {
			return nil, err
		}
	}
	joinsWith := pool.ReleaseFor(class, host)
	created := describe(host)
	// A claim that was restored without its status is launched again, and has joined already.
	created.Annotations[pool.AnnotationDriftHash] = cmp.Or(claim.Annotations[pool.AnnotationDriftHash], joinsWith.DriftHash)
	created.Annotations[pool.AnnotationRecord] = cmp.Or(claim.Annotations[pool.AnnotationRecord], pool.RecordOf(host).String())
	created.Status.ImageID = joinsWith.Profile
	created.Status.Capacity = pool.Capacity(host, joinsWith.Kubelet)
	created.Status.Allocatable = pool.Allocatable(created.Status.Capacity, joinsWith.Kubelet)
	return created, nil
}

func (p *Provider) readyClass(ctx context.Context, name string) (*v1alpha1.SSHNodeClass, error) {
	class, err := store.GetClass(ctx, p.cache, name)
	if apierrors.IsNotFound(err) {
		class, err = store.GetClass(ctx, p.live, name)
	}
	ready := meta.FindStatusCondition(class.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case apierrors.IsNotFound(err):
		return nil, cloudprovider.NewNodeClassNotReadyError(err)
	case err != nil:
		return nil, fmt.Errorf("reading SSHNodeClass %s: %w", name, err)
	case class.DeletionTimestamp != nil:
		return nil, cloudprovider.NewNodeClassNotReadyError(fmt.Errorf("SSHNodeClass %s is being deleted", name))
	case ready != nil && ready.Status == metav1.ConditionFalse:
		return nil, cloudprovider.NewNodeClassNotReadyError(errors.New(ready.Message))
	case ready == nil || ready.Status != metav1.ConditionTrue || class.Status.Active == nil:
		err := fmt.Errorf("SSHNodeClass %s is still being checked", name)
		return nil, cloudprovider.NewCreateError(err, "NodeClassReadinessUnknown", err.Error())
	}
	return class, nil
}

func (p *Provider) claimHost(ctx context.Context, class *v1alpha1.SSHNodeClass, claim *karpv1.NodeClaim) (*v1alpha1.SSHHost, error) {
	if held := p.hosts.Find(store.HostsByClaim, string(claim.UID)); len(held) > 0 {
		return held[0], nil
	}
	if err := p.checkRestoring(claim); err != nil {
		return nil, err
	}
	var host *v1alpha1.SSHHost
	// A conflict means that the cache is behind, so each try waits longer for it.
	backoff := wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Steps: 8}
	err := wait.ExponentialBackoffWithContext(ctx, backoff, func(ctx context.Context) (bool, error) {
		chosen, err := p.pick(ctx, class, claim)
		if err != nil {
			return false, err
		}
		defer p.unpick(chosen.host)
		host, err = p.hosts.Swap(ctx, chosen.host, func(host *v1alpha1.SSHHost) { bind(host, class, claim, chosen) })
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			return false, nil
		}
		return true, err
	})
	return host, err
}

// checkRestoring has Karpenter try again with a claim that names a host whose
// Node is still there. The host controller is about to give that host its claim back.
func (p *Provider) checkRestoring(claim *karpv1.NodeClaim) error {
	host, err := p.hosts.Get(claim.Annotations[v1alpha1.AnnotationHost])
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	ref := host.Status.ClaimRef
	if node := p.hosts.Nodes().Own(host); node != nil && (ref == nil || ref.Name == claim.Name) {
		return fmt.Errorf("waiting for SSHHost %s to restore its reference to the NodeClaim of Node %s", host.Name, node.Name)
	}
	return nil
}

func bind(host *v1alpha1.SSHHost, class *v1alpha1.SSHNodeClass, claim *karpv1.NodeClaim, as candidate) {
	pool.Bind(host, v1alpha1.ClaimReference{
		Name:         claim.Name,
		UID:          claim.UID,
		InstanceType: as.shape.InstanceType,
		Zone:         as.shape.Zone,
		CapacityType: as.capacityType,
		ClaimedAt:    *pool.Stamp(time.Now()),
	}, pool.ReleaseFor(class, host).Identity)
	pool.SetState(host, time.Now(), v1alpha1.HostClaimed, v1alpha1.ReasonJoining, "joining for NodeClaim "+claim.Name)
}

// awaitProviderID waits while the host controller joins the host and reads the
// ID from its Node. That controller fails the join at [pool.AdoptTimeout].
func (p *Provider) awaitProviderID(ctx context.Context, host *v1alpha1.SSHHost) (*v1alpha1.SSHHost, error) {
	name, claim := host.Name, host.Status.ClaimRef
	ctx, cancel := context.WithDeadline(ctx, claim.ClaimedAt.Add(pool.AdoptTimeout))
	defer cancel()
	err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (_ bool, err error) {
		if host, err = p.hosts.Get(name); err != nil {
			return false, err
		}
		if ref := host.Status.ClaimRef; ref == nil || ref.UID != claim.UID || host.Status.State == v1alpha1.HostLeaving {
			return false, cloudprovider.NewInsufficientCapacityError(fmt.Errorf("SSHHost %s did not join; its status says why", name))
		}
		return host.Status.ProviderID != "", nil
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the Node of SSHHost %s: %w", name, err)
	}
	return host, nil
}
