// Package simpool runs the controller, as it is shipped, against a real API
// server and thousands of simulated hosts. They serve real SSH on loopback from
// the test's process, and the shipped kubeadm profile runs on them.
//
// A host fails its test when the controller does what must never happen to a machine.
package simpool

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/dev/apiserver"
	"github.com/kpssh/karpenter-provider-ssh/internal/dev/labpool"
	"github.com/kpssh/karpenter-provider-ssh/internal/dev/redfishtest"
	"github.com/kpssh/karpenter-provider-ssh/internal/dev/testenv"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/internal/runner/lab/tools"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// patience bounds every wait. The longest is for thousands of installs.
const patience = 10 * time.Minute

// Secret names the SSH Secret of all hosts, which also share one host key.
const Secret = "pool"

// A Pool lasts as long as its test.
type Pool struct {
	*apiserver.Server
	// Cache reads what a watch has seen, which spares the API server.
	Cache cache.Cache
	// LeaseDuration is that of the kubelets, which renew four times as often. Set it before adding hosts.
	LeaseDuration time.Duration
	// AdminConfig is the path of a kubeconfig.
	AdminConfig string

	tb      testing.TB
	dir     string
	sshd    *ssh.ServerConfig
	hostKey ssh.PublicKey
	program string
	log     logBook

	hosts, machines, connections, probes atomic.Int64
	// kubelets has the names of the hosts whose kubelets run.
	kubelets sync.Map
	// held has the UIDs of the Nodes that have had the provider's finalizer. It is nil unless the test deletes Nodes.
	held atomic.Pointer[sync.Map]
}

// Start returns a pool with no hosts and no controller, and the SSHNodeClass
// "default", which has this profile reference and selects every host.
func Start(tb testing.TB, profile v1alpha1.ProfileReference) *Pool {
	tb.Helper()
	testenv.Program(tb, "helm")
	testenv.Program(tb, "kube-apiserver")
	p, ctx := &Pool{LeaseDuration: 40 * time.Second, tb: tb, dir: tb.TempDir()}, tb.Context()
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Log(p.LastWords())
		}
	})
	root, err := labpool.Root(ctx)
	p.Check(err)
	program, err := labpool.Build(ctx, "kpssh-controller")
	p.Check(err)
	p.program = p.write("kpssh-controller", program)

	p.Server, err = apiserver.Start(ctx, filepath.Join(root, "charts"))
	p.Check(err)
	tb.Cleanup(func() { p.Check(p.Stop()) })
	p.AdminConfig = p.write("admin.kubeconfig", p.KubeConfig)
	informers, err := cache.New(p.Config, cache.Options{DefaultUnsafeDisableDeepCopy: new(true)})
	p.Check(err)
	go informers.Start(ctx) //nolint:errcheck // It fails only if it has been started.
	informers.WaitForCacheSync(ctx)
	p.Cache = informers

	p.Check(p.Admin.Create(ctx, &corev1.Secret{ObjectMeta: inPool(Secret), Data: map[string][]byte{"privateKey": p.makeKeys()}}))
	p.Check(p.Admin.Create(ctx, &corev1.Secret{
		ObjectMeta: inPool(bmcSecret), StringData: map[string]string{"username": redfishtest.Username, "password": redfishtest.Password},
	}))
	p.Check(p.Create(ctx, fmt.Appendf(nil, `
apiVersion: karpenter.kpssh.dev/v1alpha1
kind: SSHNodeClass
metadata: {name: default}
spec:
  profile: %s
  params: {kubernetesVersion: %q}
  hostSelector: {matchLabels: {site: simulated}}
`, p.json(profile), tools.KubernetesVersion)))
	return p
}

func inPool(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: pool.Namespace, Name: name}
}

// Check ends the test if there is an error.
func (p *Pool) Check(err error) {
	p.tb.Helper()
	if err != nil {
		p.tb.Fatal(err)
	}
}

func (p *Pool) json(value any) []byte {
	text, err := json.Marshal(value)
	p.Check(err)
	return text
}

func (p *Pool) write(name string, content []byte) (path string) {
	path = filepath.Join(p.dir, name)
	p.Check(os.WriteFile(path, content, 0o700))
	return path
}

// makeKeys sets the hosts' SSH server up, and returns the key that it lets in.
func (p *Pool) makeKeys() []byte {
	_, key, err := ed25519.GenerateKey(nil)
	p.Check(err)
	signer, err := ssh.NewSignerFromKey(key)
	p.Check(err)
	p.sshd = &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, shown ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(shown.Marshal(), signer.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	p.sshd.AddHostKey(signer)
	p.hostKey = signer.PublicKey()
	block, err := ssh.MarshalPrivateKey(key, "")
	p.Check(err)
	return pem.EncodeToMemory(block)
}

// Run runs another part of the control plane, such as kube-scheduler, until the test ends.
func (p *Pool) Run(program string, flags ...string) {
	p.tb.Helper()
	p.Spawn(testenv.Program(p.tb, program), append(flags, "--kubeconfig="+p.AdminConfig, "--secure-port=0", "--leader-elect=false")...)
}

// Spawn runs a program until the test ends, with the administrator's KUBECONFIG.
func (p *Pool) Spawn(program string, args ...string) {
	p.tb.Helper()
	cmd := exec.CommandContext(p.tb.Context(), program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+p.AdminConfig)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p.Check(cmd.Start())
	p.tb.Cleanup(func() { _ = cmd.Wait() }) // It was killed.
}

// AddHosts boots n hosts in a zone, lets prepare change each, and gives them SSHHosts.
func (p *Pool) AddHosts(n int, zone string, prepare ...func(*Host)) []*Host {
	p.tb.Helper()
	var enrolling errgroup.Group
	enrolling.SetLimit(8)
	hosts := make([]*Host, n)
	for i := range hosts {
		number := p.hosts.Add(1)
		h := newHost(p, fmt.Sprintf("host-%04d", number))
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 77, byte(number>>8), byte(number)).To4()})
		p.Check(err)
		h.address, h.zone = listener.Addr().(*net.TCPAddr).AddrPort(), zone
		for _, change := range prepare {
			change(h)
		}
		go h.listen(p.tb.Context(), listener)
		enrolling.Go(func() error { return p.Admin.Create(p.tb.Context(), h.SSHHost()) })
		hosts[i] = h
	}
	p.Check(enrolling.Wait())
	return hosts
}

// SSHHost returns the host's manifest.
func (h *Host) SSHHost() *v1alpha1.SSHHost {
	object := &v1alpha1.SSHHost{ObjectMeta: inPool(h.Name), Spec: v1alpha1.SSHHostSpec{
		Address: h.address.Addr().String(), Port: int32(h.address.Port()), SSHKeySecretRef: v1alpha1.SecretReference{Name: Secret},
		Power: h.powerSpec(),
	}}
	object.Labels = map[string]string{"site": "simulated", corev1.LabelTopologyZone: h.zone}
	return object
}

// KnownHost returns the host's line for knownHosts.
func (h *Host) KnownHost() string {
	return knownhosts.Line([]string{h.address.String()}, h.pool.hostKey) + "\n"
}

// AddClaim creates a NodeClaim for any host, with no NodePool.
func (p *Pool) AddClaim() *karpv1.NodeClaim {
	p.tb.Helper()
	claim := labpool.NewClaim()
	p.Check(p.Admin.Create(p.tb.Context(), claim))
	return claim
}

// Connections counts the SSH connections that are open.
func (p *Pool) Connections() int { return int(p.connections.Load()) }

// Probes counts the probes that hosts have answered, and those that have found one powered off.
func (p *Pool) Probes() int { return int(p.probes.Load()) }

// Await waits until holds returns nil. It gives up if the test has failed.
func (p *Pool) Await(holds func() error) {
	p.tb.Helper()
	for start := time.Now(); ; time.Sleep(min(5*time.Millisecond+time.Since(start)/20, time.Second)) {
		err := holds()
		switch {
		case p.tb.Failed():
			p.tb.FailNow()
		case err == nil:
			return
		case time.Since(start) > patience:
			p.tb.Fatalf("after %v: %v", patience, err)
		}
	}
}

// Status returns the status of a host's SSHHost, as the cache has it.
func (p *Pool) Status(h *Host) v1alpha1.SSHHostStatus {
	p.tb.Helper()
	var host v1alpha1.SSHHost
	p.Check(client.IgnoreNotFound(p.Cache.Get(p.tb.Context(), client.ObjectKey{Namespace: pool.Namespace, Name: h.Name}, &host)))
	return host.Status
}

// AwaitState waits until each of the hosts has been seen in a state.
func (p *Pool) AwaitState(state v1alpha1.HostState, hosts ...*Host) {
	p.tb.Helper()
	for _, h := range hosts {
		p.Await(func() error {
			if status := p.Status(h); status.State != state {
				return fmt.Errorf("%s is not %s: %+v", h.Name, state, status)
			}
			return nil
		})
	}
}
