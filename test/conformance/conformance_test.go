//go:build conformance

// Package conformance runs Karpenter's regression suite, as its module has it,
// against labs and simulated pools. "make conformance" is the way in.
package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kpssh/karpenter-provider-ssh/internal/dev/labpool"
	"github.com/kpssh/karpenter-provider-ssh/internal/dev/labtest"
	"github.com/kpssh/karpenter-provider-ssh/internal/dev/simpool"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/internal/runner/lab"
	"github.com/kpssh/karpenter-provider-ssh/internal/runner/lab/image"
	"github.com/kpssh/karpenter-provider-ssh/internal/runner/lab/tools"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// needsSpot matches the two specs that are skipped. They ask for spot capacity.
const needsSpot = "NodePool Drift NodeRequirements|runaway scale-up when consolidation is enabled"

// A shard is a share of the specs, with a pool to itself. The specs mostly wait
// on Karpenter's timeouts, and one after another they take hours.
type shard struct {
	name, focus  string
	specs, hosts int
	// cpus is the size of simulated hosts, or 0 for a lab's real ones.
	cpus int64
}

var shards = []shard{
	{"termination", `Regression Termination `, 7, 2, 0},
	{"nodeclaim and expiration", `Regression (NodeClaim|Expiration) `, 11, 2, 0},
	{"drift budgets", `Regression Drift Budgets `, 5, 10, 0},
	{"drift causes", `Regression Drift (NodePool Drift|should update|Failure .*(never registers|PodDisruptionBudgets))`, 7, 4, 0},
	{"drift with no initialization", `Regression Drift Failure .*never initialized`, 1, 4, 0},

	{"integration", `Regression Integration (DaemonSet|CRD Hash|Validation NodePool|DoNotDisrupt)`, 22, 4, 8},
	{"repair and chaos", `Regression (Integration Validation Repair Policy|Chaos)`, 6, 40, 4},
	{"scale", `Regression (Performance|Integration Utilization)`, 5, 110, 4},
	{"static provisioning", `Regression StaticCapacity (Provisioning|Deprovisioning|Dynamic)`, 7, 20, 4},
	{"static drift", `Regression StaticCapacity (Drift|Edge Cases)`, 5, 30, 4},
	{"buffers", `Regression CapacityBuffer (PodTemplateRef|ScalableRef|Consumer|Disruption|Lifecycle)`, 12, 12, 2},
	{"more buffers", `Regression CapacityBuffer (NodePool Limits|Multiple|Edge Cases|Anti-Affinity)`, 9, 12, 2},
}

// standInImages gives the lab's two images the names that the specs ask for.
var standInImages = lab.File{
	Path: "/etc/systemd/system/containerd.service.d/suite-images.conf",
	Content: fmt.Appendf(nil, `[Service]
ExecStartPost=ctr --namespace k8s.io images tag --force %s public.ecr.aws/eks-distro/kubernetes/pause:3.2
ExecStartPost=ctr --namespace k8s.io images tag --force %s docker.io/library/alpine:3.20.2
`, image.Pause, image.Busybox),
}

func TestRegressionSuite(t *testing.T) {
	labtest.Require(t)
	suite := buildSuite(t)
	sharded := 0
	for _, s := range shards {
		sharded += s.specs
	}
	suite.run(t, sharded, nil, "--ginkgo.dry-run") // No spec falls between the shards.

	for _, s := range shards {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			if s.cpus == 0 {
				s.runInLab(t, suite)
			} else {
				s.runSimulated(t, suite)
			}
		})
	}
}

func (s shard) runInLab(t *testing.T, suite suite) {
	p := startPool(t, s.hosts)
	suite.run(t, s.specs, []string{"KUBECONFIG=" + labtest.Kubeconfig(t, p.Lab)}, classFlag(t, "lab.yaml"), "--ginkgo.focus="+s.focus, "--ginkgo.v")
	if err := p.Await(t.Context(), allOut(p)...); err != nil {
		t.Error(err)
	}
	if t.Failed() {
		log, _ := p.ControllerLog(t.Context()) // The failure is reported already.
		t.Log("the controller's log:\n" + log)
	}
}

// runSimulated is for the specs that need more hosts than a lab has room for, or ones of a given size or architecture.
func (s shard) runSimulated(t *testing.T, suite suite) {
	p := simpool.Start(t, v1alpha1.ProfileReference{Builtin: "kubeadm"})
	p.StartController("--disable-leader-election", "--feature-gates=NodeRepair=true,StaticCapacity=true,CapacityBuffer=true")
	size := func(h *simpool.Host) { h.CPUs = s.cpus }
	hosts := slices.Concat(p.AddHosts(s.hosts-1, "a", size), p.AddHosts(1, "a", size, func(h *simpool.Host) { h.Machine = "aarch64" }))
	p.AwaitState(v1alpha1.HostAvailable, hosts...)
	check(t, p.Admin.DeleteAllOf(t.Context(), &appsv1.Deployment{}, client.InNamespace(pool.Namespace))) // The chart's pods would be pending.
	p.Run("kube-scheduler")
	p.Run("kube-controller-manager")
	p.RunPods()
	p.DeletesNodes() // The suite does, after each spec.
	class := &v1alpha1.SSHNodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	check(t, p.Admin.Delete(t.Context(), class))
	p.Await(func() error {
		if err := p.Admin.Get(t.Context(), client.ObjectKeyFromObject(class), class); err != nil {
			return client.IgnoreNotFound(err)
		}
		return errors.New("the class is still there")
	})

	suite.run(t, s.specs, []string{"KUBECONFIG=" + p.AdminConfig}, classFlag(t, "simulated.yaml"), "--ginkgo.focus="+s.focus, "--ginkgo.v")
	p.Await(func() error {
		if i := slices.IndexFunc(hosts, func(h *simpool.Host) bool { return !h.Off() }); i >= 0 {
			return fmt.Errorf("%s has not left", hosts[i].Name)
		}
		return nil
	})
}

// startPool returns a pool whose hosts are installed, with no class or NodePool, as the suite expects.
func startPool(t *testing.T, hosts int) *labpool.Pool {
	p, err := labpool.Start(t.Context(), t.Output(), slices.Repeat([]lab.HostSpec{{Files: []lab.File{standInImages}}}, hosts)...)
	check(t, err)
	t.Cleanup(func() { check(t, p.Close()) })
	for _, h := range p.Hosts {
		// Two specs claim 3 CPUs and up to 16 GiB, and run nothing there.
		_, err := p.Cluster().Kubectl(t.Context(), nil, "patch", "sshhost", h.Name, "--namespace="+pool.Namespace,
			"--type=merge", `--patch=spec: {capacity: {cpu: "4", memory: 20Gi}}`)
		check(t, err)
	}
	_, err = p.Cluster().Kubectl(t.Context(), nil, "delete", "deployment/demo", "nodepool/default", "sshnodeclass/default")
	check(t, err)
	return p
}

func allOut(p *labpool.Pool) []labpool.Condition {
	conditions := []labpool.Condition{p.NoTokens}
	for _, h := range p.Hosts {
		conditions = append(conditions, p.NoNode(h), labpool.Out(h))
	}
	return conditions
}

// A suite is the compiled specs.
type suite struct{ program string }

// classFlag names a file with the class that each spec is to create.
func classFlag(t *testing.T, name string) string {
	class, err := os.ReadFile(filepath.Join("testdata", name))
	check(t, err)
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, bytes.ReplaceAll(class, []byte("$VERSION"), []byte(tools.KubernetesVersion)), 0o644))
	return "--default-nodeclass=" + path
}

func buildSuite(t *testing.T) suite {
	s := suite{filepath.Join(t.TempDir(), "regression")}
	// It is built in Karpenter's own module, which has the dependencies of its tests.
	module, err := exec.Command("go", "list", "-m", "-f={{.Dir}}", "sigs.k8s.io/karpenter").Output()
	check(t, err)
	build := exec.Command("go", "test", "-C", strings.TrimSpace(string(module)), "-c", "-o", s.program, "./test/suites/regression")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the suite: %v\n%s", err, output)
	}
	return s
}

var summary = regexp.MustCompile(`(?m)^Ran (\d+) of \d+ Specs`)

// run runs the suite, and fails unless so many specs ran and all passed.
func (s suite) run(t *testing.T, specs int, env []string, flags ...string) {
	cmd := exec.CommandContext(t.Context(), s.program, append(flags,
		"--ginkgo.skip="+needsSpot, "--ginkgo.no-color", "--ginkgo.silence-skips",
		"--ginkgo.timeout=90m")...)
	cmd.Env, cmd.Dir = append(os.Environ(), env...), t.TempDir()
	var output bytes.Buffer
	cmd.Stdout = io.MultiWriter(&output, t.Output())
	cmd.Stderr = cmd.Stdout
	if err := cmd.Run(); err != nil {
		t.Errorf("the suite failed: %v", err)
	}
	if ran := summary.FindStringSubmatch(output.String()); ran == nil || ran[1] != fmt.Sprint(specs) {
		t.Errorf("the suite reports %q, want %d specs", ran, specs)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
