package sshhost_test

import (
	"context"
	"fmt"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshhost"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshtest"
)

func TestIPv6(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	c := config(s)
	c.Port = s.Listen("::1")
	c.KnownHosts = fmt.Appendf(nil, "[::1]:%d %s", c.Port, s.HostKey.Line())
	for _, c.Address = range []string{"::1", "[::1]"} {
		wantRoot(t, open(t, c))
	}
}

// listen returns a loopback port that serves each connection with f, or
// refuses connections if f is nil.
func listen(t *testing.T, f func(net.Conn)) int {
	t.Helper()
	if f == nil {
		// Bound but not listening, so that nothing else can take the port.
		fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		if err == nil {
			err = syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { syscall.Close(fd) })
		bound, _ := syscall.Getsockname(fd)
		return bound.(*syscall.SockaddrInet4).Port
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			f(conn)
			conn.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func mute(t *testing.T) func(net.Conn) { return func(net.Conn) { <-t.Context().Done() } }

func TestNetworkFailures(t *testing.T) {
	t.Parallel()
	failing := func(err error) sshhost.DialFunc {
		return func(context.Context, string, string) (net.Conn, error) { return nil, err }
	}
	for _, c := range []struct {
		sshhost.Config
		reason sshhost.Reason
		want   string
	}{
		{sshhost.Config{Port: listen(t, nil)}, sshhost.ConnectionRefused, "check that sshd runs"},
		{sshhost.Config{Port: listen(t, mute(t)), ConnectTimeout: 200 * time.Millisecond}, sshhost.Unreachable, "does not answer"},
		{sshhost.Config{Port: listen(t, func(c net.Conn) { fmt.Fprint(c, "HTTP/1.1 400 Bad Request\r\n") })}, sshhost.ConnectionLost, "sshd's port"},
		{sshhost.Config{Dial: failing(syscall.EHOSTUNREACH)}, sshhost.Unreachable, "the cluster's network"},
		{sshhost.Config{Dial: failing(&net.DNSError{Err: "no such host"})}, sshhost.Unreachable, "does not resolve"},
	} {
		c.Address, c.PrivateKey = "127.0.0.1", sshtest.NewKey(t, nil).PEM
		wantFailure(t, open(t, c.Config), c.reason, c.want)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	h := open(t, sshhost.Config{Address: "127.0.0.1", Port: listen(t, mute(t)), PrivateKey: sshtest.NewKey(t, nil).PEM})
	if _, err := h.Do(ctx, whoami); sshhost.ReasonOf(err) != sshhost.Unreachable {
		t.Errorf("the caller's deadline gave %v, want Unreachable", err)
	}
}
