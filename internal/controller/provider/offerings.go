package provider

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/kube/volumes"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// GetInstanceTypes returns the shapes of a NodePool's hosts, sold out or not,
// each with its number of free hosts. Another provider's NodePool has none.
func (p *Provider) GetInstanceTypes(ctx context.Context, nodePool *karpv1.NodePool) ([]*cloudprovider.InstanceType, error) {
	ref := nodePool.Spec.Template.Spec.NodeClassRef
	if !store.IsOurs(ref) {
		return nil, nil
	}
	class, err := store.GetClass(ctx, p.cache, ref.Name)
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	hosts := p.hosts.Find(store.HostsByClass, class.Name)
	claims, err := store.ListClaims(ctx, p.cache, client.MatchingFields{"spec.nodeClassRef.name": class.Name})
	if err != nil {
		return nil, err
	}
	named, err := p.namedHosts(ctx)
	if err != nil {
		return nil, err
	}
	return p.instanceTypes(class, pool.InstanceTypes(class, hosts, named), claims), nil
}

// namedHosts returns the hostnames that pods ask for or avoid. Such a host is unlike all others.
func (p *Provider) namedHosts(ctx context.Context) (sets.Set[string], error) {
	var pods corev1.PodList
	if err := p.cache.List(ctx, &pods, store.PodsNamingHosts.Is("true")); err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	named := sets.New[string]()
	for i := range pods.Items {
		selectors, err := volumes.Selectors(ctx, p.cache, &pods.Items[i])
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		hostnames, _ := selectors.Mentioned(corev1.LabelHostname)
		named.Insert(hostnames...)
	}
	return named, nil
}

// instanceTypes lists each variant under the name of its type, since NodePools select by
// that name, and only within a variant can any host take any claim.
//
// Karpenter looks up a node's type by name, and replaces the node if it finds no offering
// for it. So each variant also lists, as sold out, the nodes that run under its name.
func (p *Provider) instanceTypes(class *v1alpha1.SSHNodeClass, variants map[pool.Variant]pool.InstanceType, claims []*karpv1.NodeClaim) (all []*cloudprovider.InstanceType) {
	cpus := map[string]float64{} // The least under each name, which has one price.
	for variant, hosts := range variants {
		if own, name := hosts.Capacity.Cpu().AsApproximateFloat64(), variant.InstanceType; cpus[name] == 0 || own < cpus[name] {
			cpus[name] = own
		}
	}
	running := map[string]sets.Set[pool.Shape]{}
	for _, claim := range claims {
		name := claim.Labels[corev1.LabelInstanceTypeStable]
		if name == "" || claim.Status.ProviderID == "" {
			continue
		}
		shape := pool.Shape{Variant: pool.Variant{InstanceType: name}, Zone: claim.Labels[corev1.LabelTopologyZone], Arch: claim.Labels[corev1.LabelArchStable]}
		if _, known := cpus[name]; !known { // Its host has lost its status.
			variants[shape.Variant] = pool.InstanceType{Capacity: claim.Status.Capacity.DeepCopy(), Free: map[pool.Shape]int{shape: 0}}
			cpus[name] = claim.Status.Capacity.Cpu().AsApproximateFloat64()
		}
		if running[name] == nil {
			running[name] = sets.New[pool.Shape]()
		}
		running[name].Insert(shape)
	}

	perCPU, _ := strconv.ParseFloat(class.Spec.PricePerCPUHour, 64) // The CRD allows only decimals.
	for _, variant := range slices.SortedFunc(maps.Keys(variants), func(a, b pool.Variant) int {
		return slices.Compare([]string{a.InstanceType, a.NodeLabels, a.Devices, a.Hostname}, []string{b.InstanceType, b.NodeLabels, b.Devices, b.Hostname})
	}) {
		name := variant.InstanceType
		it := p.instanceType(class, name, variants[variant], perCPU*cpus[name])
		it.Offerings = append(it.Offerings, soldOut(class, running[name], perCPU*cpus[name])...)
		all = append(all, it)
	}
	return all
}

func inOrder(shapes iter.Seq[pool.Shape]) []pool.Shape {
	return slices.SortedFunc(shapes, func(a, b pool.Shape) int { return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Arch, b.Arch)) })
}

// soldOut returns offerings that match every node of these shapes, whatever its other labels.
func soldOut(class *v1alpha1.SSHNodeClass, shapes sets.Set[pool.Shape], price float64) (offerings cloudprovider.Offerings) {
	for _, shape := range inOrder(maps.Keys(shapes)) {
		for _, capacityType := range pool.CapacityTypes {
			labels := shape.Labels(class.Name, capacityType)
			delete(labels, v1alpha1.LabelManaged)
			if capacityType == pool.Reserved {
				labels[pool.LabelReservation] = "sold_out" // Karpenter takes the least count for an ID. No hostname is like this one.
			}
			offerings = append(offerings, &cloudprovider.Offering{Requirements: scheduling.NewLabelRequirements(labels), Price: price})
		}
	}
	return offerings
}

func (p *Provider) instanceType(class *v1alpha1.SSHNodeClass, name string, hosts pool.InstanceType, price float64) *cloudprovider.InstanceType {
	values := map[string][]string{}
	var offerings cloudprovider.Offerings
	for _, shape := range inOrder(maps.Keys(hosts.Free)) {
		for _, capacityType := range pool.CapacityTypes {
			labels := shape.Labels(class.Name, capacityType)
			offering := &cloudprovider.Offering{Requirements: p.requirements(labels), Price: price, Available: hosts.Free[shape] > 0}
			if capacityType == karpv1.CapacityTypeReserved {
				offering.ReservationCapacity = hosts.Free[shape]
			}
			delete(offering.Requirements, v1alpha1.LabelManaged) // An offering may have only well-known labels.
			offerings = append(offerings, offering)
			for key, value := range labels {
				values[key] = append(values[key], value)
			}
		}
	}
	union := p.requirements(nil)
	for key, list := range values {
		union[key] = scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, list...)
	}
	delete(union, pool.LabelReservation) // Only some offerings have it.
	return &cloudprovider.InstanceType{
		Name:         name,
		Requirements: union,
		Offerings:    offerings,
		Capacity:     hosts.Capacity,
		Overhead:     &cloudprovider.InstanceTypeOverhead{KubeReserved: pool.KubeletOf(class).KubeReserved, EvictionThreshold: pool.EvictionThreshold(hosts.Capacity)},
	}
}

// requirements describes a node with just these labels. Karpenter takes a
// well-known label that is not mentioned to have any value, so absence is stated.
func (p *Provider) requirements(labels map[string]string) scheduling.Requirements {
	all := scheduling.NewLabelRequirements(labels)
	for _, key := range slices.Concat(pool.AbsentLabels, p.hostLabels) {
		if !all.Has(key) {
			all.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpDoesNotExist))
		}
	}
	return all
}
