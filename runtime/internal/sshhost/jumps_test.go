package sshhost_test

import (
	"slices"
	"testing"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshhost"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshtest"
)

func TestJumpHosts(t *testing.T) {
	t.Parallel()
	outer, inner, s := sshtest.Start(t), sshtest.Start(t), sshtest.Start(t)
	outer.Configure("MaxSessions 0") // a jump host need give no shell
	chain := []sshhost.Config{config(outer), config(inner)}
	chain[1].Fingerprint = inner.HostKey.Fingerprint()

	var hosts []*sshhost.Host
	var results []<-chan error
	for i := range 4 {
		hosts = append(hosts, open(t, config(s), chain...))
		results = append(results, start(t, hosts[i], whoami))
	}
	for _, result := range results {
		if err := <-result; err != nil {
			t.Fatal(err)
		}
	}
	if got, want := hosts[0].JumpFingerprints(), []string{outer.HostKey.Fingerprint(), inner.HostKey.Fingerprint()}; !slices.Equal(got, want) {
		t.Errorf("the jump hosts' fingerprints are %q, want %q", got, want)
	}
	hosts[0].Close()
	wantRoot(t, hosts[1])
	if got := []int{outer.Connections(), inner.Connections(), s.Connections()}; !slices.Equal(got, []int{1, 1, 4}) {
		t.Errorf("connections along the chain: %d, want [1 1 4]", got)
	}

	const sshds = "$(grep -sxl sshd /proc/[0-9]*/comm | cut -d/ -f3)"
	outer.Sh("kill " + sshds + " || true")
	await(t, inner, `[ -z "`+sshds+`" ]`)
	do(t, hosts[1], op.Exists{Path: "/"})
	for _, h := range hosts {
		h.Close()
	}
	await(t, outer, `[ -z "`+sshds+`" ]`)
}

func TestJumpHostFailures(t *testing.T) {
	t.Parallel()
	jump, s := sshtest.Start(t), sshtest.Start(t)
	wantRoot(t, open(t, config(s), config(jump))) // a connection that the next two must not share

	c := config(jump)
	c.Fingerprint = s.HostKey.Fingerprint()
	wantFailure(t, open(t, config(s), c), sshhost.HostKeyMismatch, "jump host", jump.HostKey.Fingerprint())
	c = config(jump)
	c.PrivateKey = s.ClientKey.PEM
	wantFailure(t, open(t, config(s), c), sshhost.AuthenticationFailed, "jump host")

	c = config(s)
	c.Port = listen(t, nil)
	wantFailure(t, open(t, c, config(jump)), sshhost.ConnectionRefused)
	c.Port, c.ConnectTimeout = listen(t, mute(t)), 200*time.Millisecond
	wantFailure(t, open(t, c, config(jump)), sshhost.Unreachable, "from the jump host")

	s.Configure("AllowTcpForwarding no")
	wantFailure(t, open(t, config(jump), config(s)), sshhost.UnsupportedHost, "AllowTcpForwarding")
}
