package bench

import (
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	kwok "sigs.k8s.io/karpenter/kwok/apis"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/dev/labpool"
	"github.com/kpssh/karpenter-provider-ssh/internal/dev/simpool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

const nodePool = `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.kpssh.dev, kind: SSHNodeClass, name: default}
      requirements: []
`

// kwokNodePool has nodes of the size of a simulated host.
const kwokNodePool = `
apiVersion: karpenter.kwok.sh/v1alpha1
kind: KWOKNodeClass
metadata: {name: default}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [s-4x-amd64-linux]}]
`

const onePerHostPod = `
apiVersion: v1
kind: Pod
metadata: {generateName: burst-, namespace: default, labels: {app: burst}}
spec:
  containers: [{name: burst, image: lab.invalid/pause:1}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: burst}}}
`

// largePod takes most of a host's four CPUs.
const largePod = `
apiVersion: v1
kind: Pod
metadata: {generateName: burst-, namespace: default}
spec:
  containers: [{name: burst, image: lab.invalid/pause:1, resources: {requests: {cpu: "3"}}}]
`

// schedule gives the pool a scheduler and a NodePool that is ready.
func (f *fleet) schedule(manifests string) *fleet {
	f.Run("kube-scheduler")
	f.Check(f.Create(f.b.Context(), []byte(manifests)))
	f.Await(func() error {
		var pools karpv1.NodePoolList
		if f.Check(f.Admin.List(f.b.Context(), &pools)); !pools.Items[0].StatusConditions().Root().IsTrue() {
			return fmt.Errorf("the NodePool is not ready: %v", pools.Items[0].Status.Conditions)
		}
		return nil
	})
	return f
}

// burst creates pods as fast as the API server takes them, and times that until done returns nil.
func (f *fleet) burst(pods int, pod string, done func() error) time.Duration {
	return timed(func() {
		var creating errgroup.Group
		creating.SetLimit(8)
		for range pods {
			creating.Go(func() error { return f.Create(f.b.Context(), []byte(pod)) })
		}
		f.Check(creating.Wait())
		f.Await(done)
	})
}

func (f *fleet) allInUse() error {
	if i := slices.IndexFunc(f.hosts, func(h *simpool.Host) bool { return f.Status(h).State != v1alpha1.HostInUse }); i >= 0 {
		return fmt.Errorf("%s is not in use: %+v", f.hosts[i].Name, f.Status(f.hosts[i]))
	}
	return nil
}

func (f *fleet) podsBound(want int) func() error {
	return func() error {
		var list corev1.PodList
		f.Check(f.Cache.List(f.b.Context(), &list))
		if bound := slices.DeleteFunc(list.Items, func(p corev1.Pod) bool { return p.Spec.NodeName == "" }); len(bound) < want {
			return fmt.Errorf("%d pods have a node", len(bound))
		}
		return nil
	}
}

func BenchmarkBurstSurplus(b *testing.B) {
	const hosts, pods = 200, 300
	f := newFleet(b, hosts).schedule(nodePool)
	claims, err := labpool.Record[*karpv1.NodeClaim](b.Context(), f.Admin, &karpv1.NodeClaimList{})
	f.Check(err)

	took := f.burst(pods, onePerHostPod, f.podsBound(hosts))
	// The pods that are left over get three more chances to cause a claim.
	target := f.provisionings() + 3
	f.Await(func() error {
		if f.provisionings() < target {
			return errors.New("the pending pods are not looked at again")
		}
		return nil
	})
	created, err := claims.Created()
	f.Check(err)
	report("burst_surplus_claims", float64(len(created)-hosts), 0, "%d claims; every host had its pod after %.1f s", len(created), took.Seconds())
}

// BenchmarkBurstPacking has pods come further apart than the batch window, so that each is a batch of its own.
func BenchmarkBurstPacking(b *testing.B) {
	const hosts, pods, gap = 50, 100, 150 * time.Millisecond
	fill := func(name string, flags ...string) (nodes int) {
		alone(b, name, func(b *testing.B) {
			b.Helper()
			f := newFleet(b, hosts, flags...).schedule(nodePool)
			claims, err := labpool.Record[*karpv1.NodeClaim](b.Context(), f.Admin, &karpv1.NodeClaimList{})
			f.Check(err)
			pace := time.Tick(gap)
			for range pods {
				<-pace
				f.Check(f.Create(b.Context(), []byte(strings.Replace(largePod, `"3"`, "700m", 1))))
			}
			f.Await(f.podsBound(pods))
			created, err := claims.Created()
			f.Check(err)
			nodes = len(created)
		})
		return nodes
	}
	ours, baseline := fill("default"), fill("1s", "--batch-idle-duration=1s")
	report("burst_packing_ratio", float64(ours)/float64(baseline), 1, "%d over %d NodeClaims", ours, baseline)
}

func BenchmarkBurstGrowth(b *testing.B) {
	fill := func(size int) (took time.Duration) {
		alone(b, fmt.Sprint(size), func(b *testing.B) {
			b.Helper()
			f := newFleet(b, size).schedule(nodePool)
			defer f.logWritesSince(f.writes())
			took = f.burst(size, largePod, f.allInUse)
		})
		return took
	}
	small := fill(100)
	reportRatio("burst_growth_10x", fill(1000), small, 11)
}

func BenchmarkBurstLease(b *testing.B) {
	f := newFleet(b, 1000).schedule(nodePool)
	for range goruntime.NumCPU() {
		f.Spawn("sh", "-c", "while :; do :; done")
	}
	lost := 0.0
	took := f.burst(len(f.hosts), largePod, func() error {
		select {
		case <-f.controller.MayEnd(): // Losing the lease ends it.
			b.Log(f.LastWords())
			lost++
			f.controller = f.StartController()
		default:
		}
		return f.allInUse()
	})
	report("burst_leases_lost", lost, 0, "in %.0f s, beside %d busy loops", took.Seconds(), goruntime.NumCPU())
}

func BenchmarkBurstKWOK(b *testing.B) {
	const pods = 200
	register := func(f *fleet) time.Duration {
		return f.burst(pods, largePod, func() error {
			var claims karpv1.NodeClaimList
			f.Check(f.Cache.List(f.b.Context(), &claims))
			registered := slices.DeleteFunc(claims.Items, func(c karpv1.NodeClaim) bool {
				return !c.DeepCopy().StatusConditions().IsTrue(karpv1.ConditionTypeRegistered)
			})
			if len(registered) < pods {
				return fmt.Errorf("%d NodeClaims are registered", len(registered))
			}
			return nil
		})
	}
	var ours, baseline time.Duration
	alone(b, "ssh", func(b *testing.B) {
		b.Helper()
		ours = register(newFleet(b, pods).schedule(nodePool))
	})
	alone(b, "kwok", func(b *testing.B) {
		b.Helper()
		f := &fleet{Pool: simpool.Start(b, v1alpha1.ProfileReference{Builtin: "kubeadm"}), b: b}
		_, err := envtest.InstallCRDs(f.Config, envtest.CRDInstallOptions{CRDs: kwok.CRDs})
		f.Check(err)
		f.Spawn(build(b, "sigs.k8s.io/karpenter/kwok"), "--leader-election-namespace=default", "--metrics-port=0", "--health-probe-port=0")
		baseline = register(f.schedule(kwokNodePool))
	})
	reportRatio("burst_kwok_ratio", ours, baseline, 2)
}
