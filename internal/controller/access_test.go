package controller_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

func TestJumpHostsHaveTheirOwnSecretsAndPins(t *testing.T) {
	s := parallel(t)
	s.addClass()
	gate := &corev1.Secret{ObjectMeta: s.meta(namespace, "gate"), StringData: map[string]string{"privateKey": "gate-key"}}
	m := s.enrol(s.newMachine("a"), func(h *v1alpha1.SSHHost) {
		h.Spec.User = "ops"
		h.Spec.JumpHosts = []v1alpha1.JumpHost{
			{Address: "outer.test", Port: 2222, User: "guest", SSHKeySecretRef: &v1alpha1.SecretReference{Name: gate.Name}},
			{Address: "inner.test"},
		}
	})
	s.awaitHost(m, v1alpha1.HostUnhealthy, "InvalidCredentials", "jump host outer.test", gate.Name+" does not exist")
	s.create(gate)
	if keys := s.awaitHost(m, v1alpha1.HostAvailable, "").Status.JumpHostKeys; len(keys) != 2 {
		t.Errorf("pins: %v", keys)
	}
	awaitChain := func(want ...string) {
		s.await(fmt.Sprint("the way is ", want), func() bool {
			var got []string
			for _, j := range m.now().target.Jumps {
				got = append(got, fmt.Sprintf("%s@%s:%d %s %s", j.User, j.Address, j.Port, j.PrivateKey, j.Fingerprint))
			}
			return slices.Equal(got, want)
		})
	}
	awaitChain("guest@outer.test:2222 gate-key SHA256:outer.test", "ops@inner.test:22 key SHA256:inner.test")
	s.patch(gate, `{"stringData":{"privateKey":"rotated"}}`)
	awaitChain("guest@outer.test:2222 rotated SHA256:outer.test", "ops@inner.test:22 key SHA256:inner.test")

	s.patch(s.host(m), `{"spec":{"jumpHosts":null}}`)
	awaitChain()
	s.await("the pins are gone", func() bool { return len(s.host(m).Status.JumpHostKeys) == 0 })
}

func TestKnownHostsCanBeRequired(t *testing.T) {
	restart(t, "--require-known-hosts")
	s := alone(t)
	s.patch(&corev1.Secret{ObjectMeta: s.meta(namespace, "")}, `{"stringData":{"knownHosts":"entries"}}`)
	m := s.enrol(s.newMachine("a"), func(h *v1alpha1.SSHHost) { h.Spec.JumpHosts = []v1alpha1.JumpHost{{Address: "gate.test"}} })
	host := s.awaitHost(m, v1alpha1.HostPending, "NoNodeClass")
	if target := m.now().target; !target.NoFirstUse || !target.Jumps[0].NoFirstUse || string(target.KnownHosts) != "entries" {
		t.Errorf("the host was reached as %+v", target)
	}
	if !says(host.Status.Conditions, v1alpha1.ConditionHostKeyVerified, "KnownHosts") {
		t.Errorf("conditions: %v", host.Status.Conditions)
	}
}

func TestHostKeyIsPinnedUntilTheStatusIsCleared(t *testing.T) {
	s := parallel(t)
	m := s.warm(1)[0]
	if !says(s.host(m).Status.Conditions, v1alpha1.ConditionHostKeyVerified, "TrustedOnFirstUse") {
		t.Error("nothing says that the key was not verified")
	}
	m.change(func(st *state) { st.hostKey = "SHA256:new" })
	s.awaitHost(m, v1alpha1.HostUnhealthy, "HostKeyMismatch")
	s.patch(&corev1.Secret{ObjectMeta: s.meta(namespace, "")}, `{"stringData":{"privateKey":"rotated"}}`)
	s.letProbesPass(m)
	s.awaitHost(m, v1alpha1.HostUnhealthy, "HostKeyMismatch")

	s.patchStatus(s.host(m), `{"hostKeyFingerprint":null}`)
	if got := s.awaitHost(m, v1alpha1.HostAvailable, "").Status.HostKeyFingerprint; got != "SHA256:new" {
		t.Errorf("fingerprint %s", got)
	}
}

func TestMissingKeyNamesTheSecret(t *testing.T) {
	s := parallel(t)
	m := s.enrol(s.newMachine("a"), func(h *v1alpha1.SSHHost) { h.Spec.SSHKeySecretRef.Name = s.name + "-key" })
	s.awaitHost(m, v1alpha1.HostUnhealthy, "InvalidCredentials", s.name+"-key does not exist")
	secret := &corev1.Secret{ObjectMeta: s.meta(namespace, "key"), StringData: map[string]string{"id_rsa": "key"}}
	s.create(secret)
	s.awaitHost(m, v1alpha1.HostUnhealthy, "InvalidCredentials", "has no key privateKey")
	s.patch(secret, `{"stringData":{"privateKey":"key"}}`)
	s.awaitHost(m, v1alpha1.HostPending, "NoNodeClass")
}

func TestHostThatCannotReachTheAPIServerIsNotOffered(t *testing.T) {
	s := parallel(t)
	s.addClass()
	m := s.addHost("a", failing("read reach", "DNS: no such host"))
	s.awaitHost(m, v1alpha1.HostUnhealthy, "APIServerUnreachable", "DNS")
	m.change(mended)
	s.awaitOut(m)
}
