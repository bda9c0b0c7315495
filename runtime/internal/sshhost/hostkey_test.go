package sshhost_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshhost"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshtest"
)

func TestFirstUse(t *testing.T) {
	t.Parallel()
	s, link := sshtest.Start(t), sshtest.NewLink(t, 0)
	c := config(s)
	c.Dial, c.NoFirstUse = link.Dial, true
	h := open(t, c)
	wantFailure(t, h, sshhost.HostKeyUnknown, s.HostKey.Fingerprint(), "forbidden")
	if h.Fingerprint() != "" {
		t.Error("a refused key was pinned")
	}

	c.NoFirstUse = false
	h = open(t, c)
	wantRoot(t, h)
	if h.Fingerprint() != s.HostKey.Fingerprint() {
		t.Errorf("the fingerprint is %q, want %q", h.Fingerprint(), s.HostKey.Fingerprint())
	}

	// The first key binds later connections, before anybody has stored it.
	changed := sshtest.NewKey(t, nil)
	s.Put("/etc/ssh/ssh_host_ed25519_key", changed.PEM, 0o600)
	link.Cut()
	_, err := h.Do(t.Context(), op.Exists{Path: "/"})
	wantError(t, err, "is pinned")
	wantFailure(t, h, sshhost.HostKeyMismatch, s.HostKey.Fingerprint(), changed.Fingerprint(), "kpssh host trust")
}

func TestHostKeys(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	first, second := s.HostKey, sshtest.NewKey(t, private)
	authority, stranger := sshtest.NewKey(t, nil), sshtest.NewKey(t, nil)
	s.Put("/etc/ssh/ssh_host_rsa_key", second.PEM, 0o600)
	s.Put("/etc/ssh/cert.pub", certify(t, authority, first, ssh.HostCert, "127.0.0.1", ssh.CertTimeInfinity), 0o644)
	s.Configure("HostCertificate /etc/ssh/cert.pub")
	name := fmt.Sprintf("[127.0.0.1]:%d", s.Port)
	expand := strings.NewReplacer("NAME", name, "HASHED", knownhosts.HashHostname(name),
		"FIRST", first.Line(), "SECOND", second.Line(), "CA", authority.Line(), "STRANGER", stranger.Line())

	for _, c := range []struct {
		known, pin, address string
		accepts             sshtest.Key
		reason              sshhost.Reason
		shows               []string
	}{
		{pin: first.Fingerprint(), accepts: first},
		{pin: second.Fingerprint(), accepts: second},
		{known: "NAME FIRST", accepts: first},
		{known: "NAME SECOND", accepts: second},
		{known: "HASHED SECOND", accepts: second},
		{known: "127.0.0.1 FIRST", accepts: first},
		{known: "\ufeff# fleet\r\n\r\nother nonsense\r\nother,[127.0.0.?]:* FIRST", accepts: first},
		{known: "NAME STRANGERNAME FIRST", accepts: first},
		{known: "NAME FIRST", pin: stranger.Fingerprint(), accepts: first},
		{known: "@cert-authority 127.* CA", accepts: first},
		{known: "@cert-authority * STRANGERNAME FIRST", accepts: first},

		{pin: stranger.Fingerprint(), reason: sshhost.HostKeyMismatch, shows: []string{first.Fingerprint(), stranger.Fingerprint()}},
		{known: "NAME STRANGER", pin: first.Fingerprint(), reason: sshhost.HostKeyMismatch, shows: []string{first.Fingerprint(), stranger.Fingerprint()}},
		{known: "NAME STRANGER127.0.0.1 FIRST", reason: sshhost.HostKeyMismatch},
		{known: "NAME CA", reason: sshhost.HostKeyMismatch},
		{known: "@cert-authority * STRANGER", reason: sshhost.HostKeyMismatch, shows: []string{"a certificate from " + stranger.Fingerprint()}},
		{known: "@cert-authority * CA", address: "localhost", reason: sshhost.HostKeyMismatch, shows: []string{"principal"}},
		{known: "NAME FIRST@revoked * FIRST", reason: sshhost.HostKeyMismatch, shows: []string{"revoked"}},
		{known: "@cert-authority * CA@revoked * CA", reason: sshhost.HostKeyMismatch, shows: []string{"revoked"}},
		{known: "@cert-authority * CA@revoked * FIRST", reason: sshhost.HostKeyMismatch, shows: []string{"revoked"}},
		{known: "[127.0.0.1]:1 FIRST", reason: sshhost.HostKeyUnknown, shows: []string{first.Fingerprint()}},
		{known: "*,!*127.0.0.1* FIRST", reason: sshhost.HostKeyUnknown},
	} {
		t.Run(c.known, func(t *testing.T) {
			login := config(s)
			login.KnownHosts, login.Fingerprint, login.NoFirstUse = []byte(expand.Replace(c.known)), c.pin, c.reason == ""
			if c.address != "" {
				login.Address = c.address
			}
			h := open(t, login)
			if c.reason != "" {
				wantFailure(t, h, c.reason, c.shows...)
				return
			}
			wantRoot(t, h)
			if h.Fingerprint() != c.accepts.Fingerprint() {
				t.Errorf("accepted %s, want %s", h.Fingerprint(), c.accepts.Fingerprint())
			}
		})
	}
}

func TestKeyExchangeMidway(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	s.Configure("RekeyLimit 64K")
	if n := len(do(t, open(t, config(s)), op.Sh{Text: "head -c 300000 /dev/zero"}).Exit.Stdout()); n != 300_000 {
		t.Errorf("got %d bytes", n)
	}
}

// A host that is off is dialled in every sweep, so searching the file each time would cost the square of the fleet.
func TestKnownHostsIsSearchedOnce(t *testing.T) {
	const fleet = 5000
	key := sshtest.NewKey(t, nil)
	h := open(t, sshhost.Config{
		Address: "127.0.0.1", PrivateKey: key.PEM, KnownHosts: []byte(strings.Repeat("other ssh-ed25519 AAAA\n", fleet)),
		Dial: func(context.Context, string, string) (net.Conn, error) { return nil, syscall.EHOSTUNREACH },
	})
	if allocations := testing.AllocsPerRun(3, func() { wantFailure(t, h, sshhost.Unreachable) }); allocations > fleet/5 {
		t.Errorf("another dial makes %.0f allocations", allocations)
	}
}
