// Package provider is Karpenter's view of the pool. It never opens SSH: Create
// and Delete change a host's status, and the host controller does the rest.
package provider

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// Provider implements Karpenter's CloudProvider.
type Provider struct {
	cache client.Reader
	live  client.Reader
	hosts *store.Hosts
	// hostLabels are the keys of the labels that an SSHHost passes on to its Node.
	hostLabels []string

	mu sync.Mutex
	// picked holds the hosts whose claims are being written, so that a batch
	// of claims does not contend for the same one.
	picked sets.Set[string]
}

var _ cloudprovider.CloudProvider = (*Provider)(nil)

// New returns a provider for hosts. It makes hostLabels well known to Karpenter,
// for the whole process, so it must be called before Karpenter's controllers are made.
func New(cache, live client.Reader, hosts *store.Hosts, hostLabels ...string) *Provider {
	makeWellKnown(hostLabels)
	return &Provider{cache: cache, live: live, hosts: hosts, hostLabels: hostLabels, picked: sets.New[string]()}
}

// Name is the provider's label in Karpenter's metrics.
func (*Provider) Name() string { return "ssh" }

// GetSupportedNodeClasses names the kind of class that marks a NodePool as ours.
func (*Provider) GetSupportedNodeClasses() []status.Object { return []status.Object{&store.Class{}} }

// RepairPolicies has Karpenter give up a node that stays unready, if its NodeRepair gate is on.
func (*Provider) RepairPolicies() []cloudprovider.RepairPolicy {
	return []cloudprovider.RepairPolicy{
		{ConditionType: corev1.NodeReady, ConditionStatus: corev1.ConditionFalse, TolerationDuration: 30 * time.Minute},
		{ConditionType: corev1.NodeReady, ConditionStatus: corev1.ConditionUnknown, TolerationDuration: 30 * time.Minute},
	}
}

// Delete asks the claim's host to leave, and reports NotFound once it has. It
// finds the host by the claim's UID, so a late call never reaches the next claim.
func (p *Provider) Delete(ctx context.Context, claim *karpv1.NodeClaim) error {
	host, err := p.serving(store.HostsByClaim, string(claim.UID))
	if err != nil {
		return err
	}
	_, err = p.hosts.Amend(ctx, host, func(host *v1alpha1.SSHHost) {
		if ref := host.Status.ClaimRef; ref != nil && ref.UID == claim.UID && host.Status.State != v1alpha1.HostLeaving {
			pool.SetState(host, time.Now(), v1alpha1.HostLeaving, v1alpha1.ReasonReleased, "NodeClaim "+claim.Name+" is being deleted")
		}
	})
	return err
}

// Get returns the claim of the host with a providerID, until its leave has ended.
func (p *Provider) Get(_ context.Context, providerID string) (*karpv1.NodeClaim, error) {
	host, err := p.serving(store.HostsByProviderID, providerID)
	if err != nil {
		return nil, err
	}
	return describe(host), nil
}

// List returns every claim whose leave has not ended.
func (p *Provider) List(context.Context) ([]*karpv1.NodeClaim, error) {
	hosts := p.hosts.All()
	var claims []*karpv1.NodeClaim
	for _, host := range hosts {
		if pool.Serving(host) && host.Status.ProviderID != "" {
			claims = append(claims, describe(host))
		}
	}
	return claims, nil
}

// IsDrifted reports whether the user has changed what the claim's node joined with.
func (p *Provider) IsDrifted(ctx context.Context, claim *karpv1.NodeClaim) (cloudprovider.DriftReason, error) {
	if !store.IsOurs(claim.Spec.NodeClassRef) {
		return "", nil
	}
	var class store.Class
	if err := p.cache.Get(ctx, client.ObjectKey{Name: claim.Spec.NodeClassRef.Name}, &class); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	// Hosts that have taken a release serve with it before it is active.
	hash, ahead := claim.Annotations[pool.AnnotationDriftHash], pool.Proven(&class.SSHNodeClass)
	if pool.Drifted(hash, class.Status.Active) && (ahead == nil || pool.Drifted(hash, ahead)) {
		return "NodeClassDrifted", nil
	}
	return "", nil
}

// serving returns the host under key that still serves a claim, or Karpenter's NotFound.
func (p *Provider) serving(index store.HostIndex, key string) (*v1alpha1.SSHHost, error) {
	hosts := p.hosts.Find(index, key)
	for _, host := range hosts {
		if pool.Serving(host) {
			return host, nil
		}
	}
	return nil, cloudprovider.NewNodeClaimNotFoundError(fmt.Errorf("no host serves %s", key))
}

// describe returns a claimed host as Karpenter sees it.
func describe(host *v1alpha1.SSHHost) *karpv1.NodeClaim {
	ref := host.Status.ClaimRef
	labels := pool.ShapeOf(host).Labels(host.Status.NodeClass, ref.CapacityType)
	if hostname := pool.Hostname(host); len(validation.IsValidLabelValue(hostname)) == 0 {
		labels[pool.LabelHostname] = hostname
	}
	return &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name:        ref.Name,
			Labels:      labels,
			Annotations: map[string]string{v1alpha1.AnnotationHost: host.Name},
		},
		Status: karpv1.NodeClaimStatus{ProviderID: host.Status.ProviderID, ImageID: host.Status.InstalledProfile},
	}
}
