package pool

import (
	"cmp"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// LabelReservation names the group of like hosts that a reserved claim draws on.
const LabelReservation = v1alpha1.Group + "/reservation"

// LabelHostname stands for kubernetes.io/hostname, by which Karpenter will not choose a node to launch.
const LabelHostname = v1alpha1.Group + "/hostname"

// Karpenter's label for the way in which a node is offered, and its values.
const (
	LabelCapacityType = "karpenter.sh/capacity-type"
	Reserved          = "reserved"
	OnDemand          = "on-demand"
)

// CapacityTypes are the ways in which each host is offered, the preferred one
// first. Karpenter counts only reserved capacity; on-demand serves NodePools
// that insist on it.
var CapacityTypes = []string{Reserved, OnDemand}

// AbsentLabels are well-known labels that a node has only if [Shape.Labels] says so. So are the host labels.
var AbsentLabels = append([]string{corev1.LabelTopologyRegion, corev1.LabelWindowsBuild, LabelReservation, LabelHostname}, HardwareLabels...)

// A Shape is what makes hosts of a class interchangeable.
type Shape struct {
	Variant
	Zone, Arch string
}

// A Variant is what tells apart hosts that share the name of an instance type, their zones aside.
type Variant struct {
	InstanceType string
	// NodeLabels is status.nodeLabels as text, and Devices identifies the resources that not every node has.
	NodeLabels, Devices string
	// Hostname is set for a host that is offered by name.
	Hostname string
}

// ShapeOf returns the host's shape.
func ShapeOf(host *v1alpha1.SSHHost) Shape {
	s := Shape{Variant: Variant{NodeLabels: labels.Set(host.Status.NodeLabels).String()}, Arch: host.Status.ObservedArch}
	s.InstanceType, s.Zone = TypeAndZone(host)
	if devices := Devices(host); len(devices) > 0 {
		s.Devices = Hash(devices)
	}
	return s
}

// TypeAndZone returns the cheap part of a host's shape. A claimed host keeps what it
// was claimed as, since Karpenter replaces a node whose type is no longer listed.
func TypeAndZone(host *v1alpha1.SSHHost) (instanceType, zone string) {
	if ref := host.Status.ClaimRef; ref != nil && ref.InstanceType != "" {
		return ref.InstanceType, ref.Zone
	}
	return typeName(host), Zone(host)
}

// Labels returns the labels of a node of this shape in a class.
func (s Shape) Labels(class, capacityType string) map[string]string {
	own, _ := labels.ConvertSelectorToLabelsMap(s.NodeLabels) // They were a Node's or an SSHHost's, so they are valid.
	all := labels.Merge(own, labels.Set{
		corev1.LabelInstanceTypeStable: s.InstanceType,
		corev1.LabelTopologyZone:       s.Zone,
		corev1.LabelArchStable:         s.Arch,
		corev1.LabelOSStable:           string(corev1.Linux),
		LabelCapacityType:              capacityType,
		v1alpha1.LabelHostClass:        s.InstanceType,
		v1alpha1.LabelManaged:          "true",
	})
	if s.Hostname != "" {
		all[LabelHostname] = s.Hostname
	}
	if capacityType == Reserved {
		all[LabelReservation] = cmp.Or(s.Hostname, Hash(class, s))
	}
	return all
}

// typeName returns the host's class label, or a name such as amd64-8c-32g.
// Resources other than CPU and memory in spec.capacity add a suffix. NodePools
// select by these names, so the method must never change.
func typeName(host *v1alpha1.SSHHost) string {
	if name := host.Labels[v1alpha1.LabelHostClass]; name != "" {
		return name
	}
	name := fmt.Sprintf("%s-%dc-%dg", host.Status.ObservedArch, Amount(host, corev1.ResourceCPU), gibibytes(host))

	others := maps.Clone(host.Spec.Capacity)
	delete(others, corev1.ResourceCPU)
	delete(others, corev1.ResourceMemory)
	if len(others) > 0 {
		name += "-" + Hash(others)[:6]
	}
	return name
}

func gibibytes(host *v1alpha1.SSHHost) int64 {
	const gib = 1 << 30
	return (Amount(host, corev1.ResourceMemory) + gib/2) / gib
}

// Zone returns the host's zone.
func Zone(host *v1alpha1.SSHHost) string {
	return cmp.Or(host.Labels[corev1.LabelTopologyZone], "pool")
}

// An InstanceType is the installed hosts of a class that share a variant.
type InstanceType struct {
	// Capacity is what every one of them has, so that any can take a claim.
	Capacity corev1.ResourceList
	// Free counts the hosts on offer, also for a shape that has none.
	Free map[Shape]int
}

// InstanceTypes groups a class's hosts. One that is on offer and among the named is a variant of its own.
func InstanceTypes(class *v1alpha1.SSHNodeClass, hosts []*v1alpha1.SSHHost, named sets.Set[string]) map[Variant]InstanceType {
	types := map[Variant]InstanceType{}
	for _, host := range hosts {
		if host.Status.InstalledProfile == "" {
			continue // A host that is refused or yet to be installed must not shrink its type.
		}
		shape, own, free := ShapeOf(host), Capacity(host, KubeletOf(class)), 0
		if Offers(class, host) {
			if free = 1; named.Has(Hostname(host)) {
				shape.Hostname = Hostname(host)
			}
		}
		t, known := types[shape.Variant]
		if !known {
			t = InstanceType{Capacity: own, Free: map[Shape]int{}}
			types[shape.Variant] = t
		}
		shrink(t.Capacity, own)
		t.Free[shape] += free
	}
	return types
}
