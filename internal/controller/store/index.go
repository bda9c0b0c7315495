package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	podutil "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/kpssh/karpenter-provider-ssh/internal/kube/volumes"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// An Index finds cached objects by a key.
type Index[T client.Object] struct {
	field string
	keys  func(T) []string
}

// NewIndex returns an index, which must be added to the cache before use.
func NewIndex[T client.Object](field string, keys func(T) []string) Index[T] {
	return Index[T]{field, func(object T) []string {
		return slices.DeleteFunc(keys(object), func(key string) bool { return key == "" })
	}}
}

func indexOne[T client.Object](field string, key func(T) string) Index[T] {
	return NewIndex(field, func(object T) []string { return []string{key(object)} })
}

// Is selects the objects that have key. They are the cache's own, and must not be changed.
func (ix Index[T]) Is(key string) *client.ListOptions {
	return new(client.ListOptions).ApplyOptions([]client.ListOption{client.MatchingFields{ix.field: key}, client.UnsafeDisableDeepCopy})
}

// AddTo makes the cache keep the index for the kind of object.
func (ix Index[T]) AddTo(ctx context.Context, cache client.FieldIndexer, object T) error {
	if err := cache.IndexField(ctx, object, ix.field, func(o client.Object) []string { return ix.keys(o.(T)) }); err != nil {
		return fmt.Errorf("indexing %T by %s: %w", object, ix.field, err)
	}
	return nil
}

// A HostIndex finds hosts through [Hosts.Find].
type HostIndex = Index[*v1alpha1.SSHHost]

// The indexes of hosts.
var (
	HostsByClass      = indexOne("class", func(h *v1alpha1.SSHHost) string { return h.Status.NodeClass })
	HostsByProviderID = indexOne("providerID", func(h *v1alpha1.SSHHost) string { return h.Status.ProviderID })
	HostsByMachineID  = indexOne("machineID", func(h *v1alpha1.SSHHost) string { return h.Status.MachineID })
	HostsByBoot       = indexOne("boot", func(h *v1alpha1.SSHHost) string { return pool.Boot(&h.Status) })
	HostsByNodeName   = indexOne("nodeName", pool.NodeName)
	HostsByHostname   = indexOne("hostname", pool.Hostname)
	HostsBySecret     = NewIndex("secret", func(h *v1alpha1.SSHHost) []string {
		if power := h.Spec.Power; power != nil && power.SecretRef != nil {
			return append(pool.SecretNames(h), power.SecretRef.Name)
		}
		return pool.SecretNames(h)
	})
	HostsByMaySleep = indexOne("maySleep", func(h *v1alpha1.SSHHost) string {
		return strconv.FormatBool(h.Spec.Power != nil && h.Status.ClaimRef == nil)
	})
	HostsByNeededSecret = NewIndex("neededSecret", func(h *v1alpha1.SSHHost) []string {
		if !pool.NeedsAccess(h) {
			return nil
		}
		return pool.SecretNames(h)
	})
	HostsByClaim = indexOne("claim", func(h *v1alpha1.SSHHost) string {
		if h.Status.ClaimRef == nil {
			return ""
		}
		return string(h.Status.ClaimRef.UID)
	})
)

var hostIndexes = []HostIndex{
	HostsByClass, HostsByProviderID, HostsByMachineID, HostsByBoot, HostsByNodeName, HostsByHostname,
	HostsBySecret, HostsByNeededSecret, HostsByClaim, HostsByMaySleep,
}

var hostsByGPUs = indexOne("gpus", func(h *v1alpha1.SSHHost) string { return strconv.FormatBool(pool.GPUs(h) > 0) })

// HostsWithGPUs selects those hosts in a client's list.
func HostsWithGPUs() client.ListOption { return hostsByGPUs.Is("true") }

// Indexes of other kinds. Karpenter's controllers use those named after fields.
var (
	nodesByProviderID  = indexOne("spec.providerID", func(n *corev1.Node) string { return n.Spec.ProviderID })
	nodesByKey         = NewIndex("key", pool.NodeKeys)
	ClaimsByProviderID = indexOne("status.providerID", func(c *karpv1.NodeClaim) string { return c.Status.ProviderID })
	claimsByHost       = indexOne("host", func(c *karpv1.NodeClaim) string { return c.Annotations[v1alpha1.AnnotationHost] })
	// PodsByNode keeps the empty key, by which Karpenter finds pending pods.
	PodsByNode      = Index[*corev1.Pod]{"spec.nodeName", func(p *corev1.Pod) []string { return []string{p.Spec.NodeName} }}
	PodsNamingHosts = indexOne("namesHosts", func(p *corev1.Pod) string { return strconv.FormatBool(MayNameHosts(p)) })
)

// MayNameHosts reports whether a pod's place depends on hostnames, or is still to be found and depends on volumes.
func MayNameHosts(pod *corev1.Pod) bool {
	_, used := pool.SelectorsOf(&pod.Spec).Mentioned(corev1.LabelHostname)
	return (used || pod.Spec.NodeName == "" && volumes.Claims(pod) != nil) && !podutil.IsTerminal(pod) && !podutil.IsOwnedByDaemonSet(pod)
}

// AddIndexes adds this package's indexes to the cache, and those that Karpenter's controllers expect.
func AddIndexes(ctx context.Context, cache client.FieldIndexer) error {
	return errors.Join(
		addIndexes(ctx, cache, &v1alpha1.SSHHost{}, hostsByGPUs),
		addIndexes(ctx, cache, &corev1.Node{}, nodesByProviderID),
		addIndexes(ctx, cache, &corev1.Pod{}, PodsByNode, PodsNamingHosts),
		addIndexes(ctx, cache, &storagev1.VolumeAttachment{},
			indexOne("spec.nodeName", func(a *storagev1.VolumeAttachment) string { return a.Spec.NodeName })),
		addIndexes(ctx, cache, &karpv1.NodeClaim{}, append(
			classRefIndexes("spec", func(c *karpv1.NodeClaim) *karpv1.NodeClassReference { return c.Spec.NodeClassRef }),
			ClaimsByProviderID, claimsByHost)...),
		addIndexes(ctx, cache, &karpv1.NodePool{},
			classRefIndexes("spec.template.spec", func(p *karpv1.NodePool) *karpv1.NodeClassReference { return p.Spec.Template.Spec.NodeClassRef })...),
	)
}

func addIndexes[T client.Object](ctx context.Context, cache client.FieldIndexer, object T, indexes ...Index[T]) error {
	for _, index := range indexes {
		if err := index.AddTo(ctx, cache, object); err != nil {
			return err
		}
	}
	return nil
}

func classRefIndexes[T client.Object](path string, ref func(T) *karpv1.NodeClassReference) []Index[T] {
	return []Index[T]{
		indexOne(path+".nodeClassRef.group", func(o T) string { return ref(o).Group }),
		indexOne(path+".nodeClassRef.kind", func(o T) string { return ref(o).Kind }),
		indexOne(path+".nodeClassRef.name", func(o T) string { return ref(o).Name }),
	}
}
