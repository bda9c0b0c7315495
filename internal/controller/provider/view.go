package provider

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	podutil "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/kube/volumes"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// WithPlacement returns the client through which Karpenter reads pods, volumes and Nodes. It
// says in node affinities what Karpenter, made for clouds, would not know of a fixed pool:
//
//   - A hostname is a label like any other. Karpenter passes over a pod that selects one, and
//     drops it from a local volume, so it is shown [pool.LabelHostname] in its place.
//   - A pending pod should first try the hosts that have no GPU and that no other pod waits for.
//
// Karpenter writes neither pods nor volumes, and only patches Nodes.
func WithPlacement(c client.Client) client.Client { return view{c} }

type view struct{ client.Client }

func (v view) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if err := v.Client.Get(ctx, key, object, options...); err != nil {
		return err
	}
	switch object := object.(type) {
	case *corev1.PersistentVolume:
		if affinity := object.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			object.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: renamed(affinity.Required.NodeSelectorTerms)}}
		}
	case *corev1.Node:
		if hostname := object.Labels[corev1.LabelHostname]; hostname != "" && object.Labels[pool.LabelHostname] != hostname {
			object.ObjectMeta = *object.ObjectMeta.DeepCopy()
			metav1.SetMetaDataLabel(&object.ObjectMeta, pool.LabelHostname, hostname)
		}
	}
	return nil
}

func (v view) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	pods, ok := list.(*corev1.PodList)
	if err := v.Client.List(ctx, list, options...); err != nil || !ok {
		return err
	}
	var free []*corev1.Pod // pending, and bound to no host
	awaited := sets.New[string]()
	for i := range pods.Items {
		pod := &pods.Items[i]
		hostnames, err := v.bind(ctx, pod)
		switch {
		case err != nil:
			return err
		case !podutil.IsProvisionable(pod):
		case hostnames == nil:
			free = append(free, pod)
		default:
			awaited.Insert(hostnames.UnsortedList()...)
		}
	}
	if free == nil {
		return nil
	}
	var withGPUs v1alpha1.SSHHostList
	err := v.Client.List(ctx, &withGPUs, store.HostsWithGPUs(), client.Limit(1))
	for _, pod := range free {
		spareScarceHosts(pod, len(withGPUs.Items) > 0, sets.List(awaited))
	}
	return err
}

// bind renames the hostname in a pod, and has it require those that it or its volumes list. It returns them.
func (v view) bind(ctx context.Context, pod *corev1.Pod) (sets.Set[string], error) {
	if !store.MayNameHosts(pod) {
		return nil, nil
	}
	selectors, err := volumes.Selectors(ctx, v.Client, pod)
	if client.IgnoreNotFound(err) != nil { // Karpenter reports a missing claim itself.
		return nil, err
	}
	affinity, hostnames := editAffinity(pod), selectors.BoundTo()
	delete(pod.Spec.NodeSelector, corev1.LabelHostname)
	if affinity.NodeSelectorTerms = renamed(affinity.NodeSelectorTerms); hostnames == nil {
		return nil, nil
	}
	// Karpenter takes requirements that contradict each other to mean that the label is absent.
	listed := corev1.NodeSelectorRequirement{Key: pool.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: sets.List(hostnames)}
	affinity.NodeSelectorTerms = slices.DeleteFunc(narrowed(affinity.NodeSelectorTerms, listed), func(term corev1.NodeSelectorTerm) bool {
		return scheduling.NewNodeSelectorRequirements(term.MatchExpressions...).Get(pool.LabelHostname).Len() == 0
	})
	if len(affinity.NodeSelectorTerms) == 0 {
		listed.Values = nil // It refuses such a pod.
		affinity.NodeSelectorTerms = narrowed(make([]corev1.NodeSelectorTerm, 1), listed)
	}
	return hostnames, nil
}

// spareScarceHosts puts narrower terms ahead of a pod's own. Karpenter tries them in order.
func spareScarceHosts(pod *corev1.Pod, gpus bool, awaited []string) {
	var plain []corev1.NodeSelectorRequirement
	if _, asks := pool.SelectorsOf(&pod.Spec).Mentioned(v1alpha1.LabelGPUCount); gpus && !asks {
		plain = append(plain, corev1.NodeSelectorRequirement{Key: v1alpha1.LabelGPUCount, Operator: corev1.NodeSelectorOpDoesNotExist})
	}
	if len(awaited) > 0 {
		plain = append(plain, corev1.NodeSelectorRequirement{Key: pool.LabelHostname, Operator: corev1.NodeSelectorOpNotIn, Values: awaited})
	}
	if plain != nil && !scheduling.HasPreferredNodeAffinity(pod) {
		affinity := editAffinity(pod)
		affinity.NodeSelectorTerms = append(narrowed(affinity.NodeSelectorTerms, plain...), affinity.NodeSelectorTerms...)
	}
}

// editAffinity copies a pod's spec, which may be the cache's own, and returns its required node affinity.
// A pod that has none gets one that every node matches.
func editAffinity(pod *corev1.Pod) *corev1.NodeSelector {
	pod.Spec = *pod.Spec.DeepCopy()
	pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	pod.Spec.Affinity.NodeAffinity = cmp.Or(pod.Spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	required := &pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	*required = cmp.Or(*required, &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)})
	return *required
}

func narrowed(terms []corev1.NodeSelectorTerm, by ...corev1.NodeSelectorRequirement) (all []corev1.NodeSelectorTerm) {
	for _, term := range terms {
		all = append(all, corev1.NodeSelectorTerm{MatchExpressions: slices.Concat(term.MatchExpressions, by)})
	}
	return all
}

func renamed(terms []corev1.NodeSelectorTerm) []corev1.NodeSelectorTerm {
	all := make([]corev1.NodeSelectorTerm, len(terms))
	for i, term := range terms {
		for _, r := range pool.Requirements(term) {
			if r.Key == corev1.LabelHostname {
				if r.Operator == corev1.NodeSelectorOpExists {
					continue // Every node has it, but only hosts that are named are offered with it.
				}
				r.Key = pool.LabelHostname
			}
			all[i].MatchExpressions = append(all[i].MatchExpressions, r)
		}
	}
	return all
}
