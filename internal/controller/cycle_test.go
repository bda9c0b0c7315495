package controller_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/dev/apiserver"
	"github.com/kpssh/karpenter-provider-ssh/internal/kube/runlog"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

func TestOnlyAClaimThatUsersMayApplyKeepsItsManagedFields(t *testing.T) {
	s := parallel(t)
	s.addClass()
	s.warm(2)
	own := s.addClaim("own")
	s.addNodePool()
	nodePool := get[karpv1.NodePool](s, "", s.name)
	owned := s.addClaim("owned", func(c *karpv1.NodeClaim) {
		c.OwnerReferences = []metav1.OwnerReference{{APIVersion: "karpenter.sh/v1", Kind: "NodePool", Name: nodePool.Name, UID: nodePool.UID}}
	})
	for claim, want := range map[string]bool{own.Name: true, owned.Name: false} {
		s.await("NodeClaim "+claim+" is initialized", func() bool {
			return s.claim(claim).StatusConditions().IsTrue(karpv1.ConditionTypeInitialized)
		})
		if has := len(s.claim(claim).ManagedFields) > 0; has != want {
			t.Errorf("%s has managedFields is %t, want %t", claim, has, want)
		}
	}
}

func TestHostJoinsForAClaimAndLeavesWarm(t *testing.T) {
	s := parallel(t)
	s.addClass(func(c *v1alpha1.SSHNodeClass) {
		c.Spec.Params = &k8sruntime.RawExtension{Raw: []byte(`{"channel":"edge"}`)}
		c.Spec.Kubelet = v1alpha1.Kubelet{
			MaxPods: 50, KubeReserved: corev1.ResourceList{"cpu": resource.MustParse("500m")}, ExtraArgs: map[string]string{"--v": "2"},
		}
	})
	m := s.warm(1)[0]
	status := s.host(m).Status
	if got := fmt.Sprint(status.InstalledProfile, " ", status.ObservedArch, " ", status.ObservedCapacity.Memory(), " ", status.HostKeyFingerprint); got != s.name+"@1.0.0 amd64 8Gi SHA256:"+m.name {
		t.Errorf("the warm host shows %s", got)
	}

	claim := s.addClaim("first", func(c *karpv1.NodeClaim) {
		c.Labels["node-role.kubernetes.io/worker"], c.Labels["team"] = "", "a"
	})
	s.awaitHost(m, v1alpha1.HostInUse, "InUse")
	given := m.now().given
	if want := fmt.Sprintf("kpssh://%s/%s/%s", namespace, m.name, claim.UID); given.Node.ProviderID != want {
		t.Errorf("providerID %s, want %s", given.Node.ProviderID, want)
	}
	if want := []string{"karpenter.sh/unregistered:NoSchedule", sceneLabel + "=" + s.name + ":NoSchedule"}; !slices.Equal(given.Node.Taints, want) {
		t.Errorf("taints %q, want %q", given.Node.Taints, want)
	}
	if _, has := given.Node.Labels["node-role.kubernetes.io/worker"]; has || given.Node.Labels["team"] != "a" ||
		given.Node.Labels[corev1.LabelInstanceTypeStable] != "amd64-4c-8g" || given.Node.Labels[v1alpha1.LabelManaged] != "true" {
		t.Errorf("labels %v", given.Node.Labels)
	}
	got := fmt.Sprint(given.Params, given.Node.MaxPods, given.Node.KubeReserved, given.Node.ExtraArgs, " ", given.Node.Address, " ", given.Cluster.Endpoint)
	if want := fmt.Sprint("map[channel:edge] 50 map[cpu:500m] map[v:2] ", m.ip, " ", apiserver.Endpoint); got != want {
		t.Errorf("the profile was told %s, want %s", got, want)
	}
	if allocatable := s.claim(claim.Name).Status.Allocatable; allocatable.Cpu().String() != "3500m" || allocatable.Pods().Value() != 50 {
		t.Errorf("Karpenter was told of %v", allocatable)
	}
	if !slices.Contains(s.node(m).Finalizers, pool.Finalizer) {
		t.Error("the Node is not held")
	}
	s.wantTokens(m, 0)

	s.delete(claim)
	s.awaitOut(m)
	if s.claim(claim.Name) != nil {
		t.Error("the host is offered while its old claim exists")
	}
	s.addClaim("second")
	s.awaitHost(m, v1alpha1.HostInUse, "InUse")
	if again := m.now().given; again.Node.ProviderID == given.Node.ProviderID || again.BootstrapToken == given.BootstrapToken {
		t.Error("the second claim shares its providerID or token with the first")
	}
	s.wantCalls(m, "install 1.0.0", "leave 1.0.0", "join 1.0.0", "leave 1.0.0", "join 1.0.0")
}

func TestFivePodsOnThreeHostsMakeThreeClaims(t *testing.T) {
	s := alone(t) // Karpenter does not count hosts for pods that are pending while it replaces another node.
	hosts := s.warm(3)
	s.addNodePool()
	var last *corev1.Pod
	for i := range 5 {
		last = s.addPod(fmt.Sprint(i), "")
	}
	for _, m := range hosts {
		s.awaitHost(m, v1alpha1.HostInUse, "InUse")
	}
	s.await("Karpenter has found no room for a pod", func() bool { return len(logs.with("could not schedule pod", last.Name[:len(s.name)])) > 0 })
	if created := logs.with("created nodeclaim", `"name":"`+s.name+`"`); len(created) != 3 {
		t.Errorf("%d NodeClaims were created, want 3", len(created))
	}
	if got := s.claims()[0].Labels[karpv1.CapacityTypeLabelKey]; got != karpv1.CapacityTypeReserved {
		t.Errorf("capacity type %s", got)
	}
	s.await("the full class counts its hosts and stays ready", func() bool {
		class := s.class()
		return *class.Status.Hosts == v1alpha1.HostCounts{Total: 3, Claimed: 3} && class.StatusConditions().Root().IsTrue()
	})
}

func TestOnDemandSurplusIsRefusedAndScalingGoesOn(t *testing.T) {
	s := parallel(t)
	first := s.warm(1)[0]
	s.addNodePool(func(p *karpv1.NodePool) {
		p.Spec.Template.Spec.Requirements = []karpv1.NodeSelectorRequirementWithMinValues{
			{Key: karpv1.CapacityTypeLabelKey, Operator: corev1.NodeSelectorOpIn, Values: []string{karpv1.CapacityTypeOnDemand}},
		}
	})
	for i := range 4 {
		s.addPod(fmt.Sprint(i), "")
	}
	s.awaitHost(first, v1alpha1.HostInUse, "InUse")
	s.await("the surplus claims are gone", func() bool { return len(s.claims()) == 1 })
	later := s.addHost("later")
	s.awaitHost(later, v1alpha1.HostInUse, "InUse")
	if got := s.node(later).Labels[karpv1.CapacityTypeLabelKey]; got != karpv1.CapacityTypeOnDemand {
		t.Errorf("capacity type %s", got)
	}
}

func TestLosingSSHCostsNoNode(t *testing.T) {
	s := parallel(t)
	m, _ := s.joined()
	m.change(down(runtime.Unreachable))
	s.await("the host shows that it is unreachable", func() bool {
		return says(s.host(m).Status.Conditions, v1alpha1.ConditionReachable, "Unreachable")
	})
	s.letProbesPass(m)
	if status := s.host(m).Status; status.State != v1alpha1.HostInUse || status.LastProbeError == "" || !s.keepsNode(m) {
		t.Errorf("status %+v", status)
	}
}

func TestIdlePoolWritesNothing(t *testing.T) {
	s := parallel(t)
	m := s.warm(1)[0]
	before := s.host(m).ResourceVersion
	s.letProbesPass(m)
	if s.host(m).ResourceVersion != before {
		t.Error("a probe that found nothing new wrote the status")
	}
}

func TestReleaseCutsAJoinShort(t *testing.T) {
	s := parallel(t)
	m := s.warm(1)[0]
	m.change(hanging("join"))
	claim := s.addClaim("claim")
	s.await("Create has returned while the join runs", func() bool { return s.claim(claim.Name).Status.ProviderID != "" && m.now().count("join") == 1 })
	s.wantTokens(m, 1)
	s.delete(claim)
	s.awaitOut(m)
	s.wantCalls(m, "install 1.0.0", "leave 1.0.0", "join 1.0.0", "leave 1.0.0")
}

func TestHostBelongsToTheOldestClassAndStaysWarmUnderAnother(t *testing.T) {
	s := parallel(t)
	m := s.warm(1)[0]
	younger := &scene{t, s.name + "y"}
	t.Cleanup(younger.strike)
	younger.addClass(func(c *v1alpha1.SSHNodeClass) { c.Spec = s.class().Spec })
	younger.awaitClass(v1alpha1.ConditionReady, "NoHostsSelected", "older node class")

	s.delete(s.class())
	younger.awaitClass(v1alpha1.ConditionReady, "Ready")
	s.await("the host has the younger class", func() bool { return s.host(m).Status.NodeClass == younger.name })
	younger.addClaim("claim")
	s.awaitHost(m, v1alpha1.HostInUse, "InUse")
	s.wantCalls(m, "install 1.0.0", "leave 1.0.0", "join 1.0.0")
}

func TestClaimMadeTogetherWithItsClassIsServed(t *testing.T) {
	s := parallel(t)
	m := s.warm(1)[0]
	s.delete(s.class())
	s.awaitHost(m, v1alpha1.HostPending, "NoNodeClass")
	s.await("the class is gone", func() bool { return s.class() == nil })
	s.addClass()
	s.addClaim("claim")
	s.awaitHost(m, v1alpha1.HostInUse, "InUse")
}

func TestLastRunsAreKeptAndProbesAddNone(t *testing.T) {
	s := parallel(t)
	s.addClass()
	m := s.addHost("a", failing("install", "the disk is full"))
	s.await("two installs have failed", func() bool { f := s.host(m).Status.LastFailure; return f != nil && f.Count > 1 })
	m.change(mended)
	s.awaitHost(m, v1alpha1.HostAvailable, "")
	s.awaitClass(v1alpha1.ConditionReady, "Ready")
	claim := s.addClaim("claim")
	s.awaitHost(m, v1alpha1.HostInUse, "InUse")
	s.delete(claim)
	s.awaitOut(m)

	load := func() []runlog.Run { return must(runlog.Load(t.Context(), admin, s.host(m))) }
	runs := load()
	var got []string
	for _, run := range runs {
		got = append(got, strings.TrimSpace(string(run.Phase)+" "+run.Error))
	}
	if want := []string{"install the disk is full", "install", "join", "leave"}; !slices.Equal(got, want) || runs[0].Profile != s.name+"@1.0.0" {
		t.Fatalf("runs: %+v", runs)
	}
	s.letProbesPass(m)
	if !slices.EqualFunc(load(), runs, func(a, b runlog.Run) bool { return a.Started.Equal(b.Started) }) {
		t.Error("a host at rest has new runs")
	}
}

func TestPodsThatEachMissTheBatchWindowStillFillTheirHosts(t *testing.T) {
	s := parallel(t)
	hosts := s.warm(3)
	s.addNodePool()
	for i := range 6 {
		pod := s.addPod(fmt.Sprint("app-", i), "", func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests["cpu"] = resource.MustParse("1300m") })
		s.awaitEvent(pod.Name, "Nominated")
	}
	s.wantJoined(hosts, hosts[:2]...)
}
