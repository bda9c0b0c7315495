package sshhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"

	"github.com/kpssh/karpenter-provider-ssh/internal/sshfile"
)

// open connects and logs in.
func (h *hop) open(ctx context.Context) (*conn, error) {
	signers, err := h.config.signers()
	if err != nil {
		return nil, err
	}
	v, err := h.verifier()
	if err != nil {
		return nil, err
	}

	// A pin does not say what kind of key it is for. Before calling it a
	// mismatch, ask the server for each other kind that it has.
	var mismatch error
	for algorithms := v.algorithms(); len(algorithms) > 0; {
		conn, shown, err := h.handshake(ctx, v, signers, algorithms)
		switch {
		case shown != nil && ReasonOf(err) == HostKeyMismatch && v.known == nil:
			mismatch = cmp.Or(mismatch, err)
			algorithms = slices.DeleteFunc(algorithms, func(a string) bool { return sshfile.SignsWith(shown, a) })
		case shown == nil && mismatch != nil:
			return nil, mismatch
		default:
			return conn, err
		}
	}
	return nil, mismatch
}

// handshake makes one connection. It also returns the server's key, if it got that far.
func (h *hop) handshake(ctx context.Context, v verifier, signers []ssh.Signer, algorithms []string) (*conn, ssh.PublicKey, error) {
	c := h.config
	dial, err := h.dialer(ctx)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.ConnectTimeout)
	defer cancel()
	socket, err := dial(ctx, "tcp", c.hostPort())
	if err != nil {
		return nil, nil, c.undialled(h.via, err)
	}

	shown := make(chan ssh.PublicKey, 1)
	var banner string
	spare := context.AfterFunc(ctx, func() { socket.Close() })
	client, channels, requests, err := ssh.NewClientConn(socket, c.hostPort(), &ssh.ClientConfig{
		User:              c.User,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signers...)},
		BannerCallback:    func(text string) error { banner = text; return nil },
		HostKeyAlgorithms: slices.Clone(algorithms),
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			select {
			case shown <- key:
			default: // a later key exchange
			}
			if err := v.verify(key); err != nil {
				return err
			}
			v.Fingerprint = ssh.FingerprintSHA256(sshfile.Bare(key))
			h.mu.Lock()
			defer h.mu.Unlock()
			h.fingerprint = v.Fingerprint
			return nil
		},
	})
	var key ssh.PublicKey
	if len(shown) > 0 {
		key = <-shown
	}
	switch {
	case !spare():
		return nil, key, c.silent(h.via, errors.New("the port is open, but the SSH handshake did not finish"))
	case err != nil:
		return nil, key, c.unshaken(err, signers, banner)
	}
	return newConn(client, channels, requests, c.KeepAlive), key, nil
}

func (h *hop) dialer(ctx context.Context) (DialFunc, error) {
	switch {
	case h.via != nil:
		jump, err := h.via.connect(ctx)
		if err != nil {
			return nil, h.via.blame(err)
		}
		return (&ssh.Client{Conn: jump.Conn}).DialContext, nil
	case h.config.Dial != nil:
		return h.config.Dial, nil
	}
	return new(net.Dialer).DialContext, nil
}

// blame names a jump host in its error. Hosts share that error, so it is copied.
func (h *hop) blame(err error) error {
	err = fmt.Errorf("jump host %s: %w", h.config.Address, err)
	cause, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	blamed := *cause
	blamed.Err = err
	if blamed.Jump == 0 {
		for jump := h; jump != nil; jump = jump.via {
			blamed.Jump++
		}
	}
	return &blamed
}

// origin names where a connection starts, which is where to test it from.
func origin(via *hop) string {
	if via != nil {
		return "the jump host " + via.config.Address
	}
	return "where this program runs (for the controller, the cluster's network and not your own machine)"
}

func (c Config) silent(via *hop, err error) error {
	return failure(Unreachable, "%s does not answer (%w); check that the host is up, and that routes and firewalls let SSH through from %s",
		c.hostPort(), err, origin(via))
}

// undialled explains a failure to open a socket.
func (c Config) undialled(via *hop, err error) error {
	refusal, forwarded := errors.AsType[*ssh.OpenChannelError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case forwarded && refusal.Reason == ssh.Prohibited:
		return failure(UnsupportedHost, "%s will not forward to %s; allow it with AllowTcpForwarding and PermitOpen in its sshd_config", origin(via), c.hostPort())
	case errors.Is(err, syscall.ECONNREFUSED), strings.Contains(strings.ToLower(err.Error()), "connection refused"):
		return failure(ConnectionRefused, "%s refused the connection; check that sshd runs and listens on port %d", c.hostPort(), c.Port)
	case unresolved:
		return failure(Unreachable, "the name %s does not resolve (%w); use an IP address, or a name that DNS knows from %s", c.Address, err, origin(via))
	}
	return c.silent(via, err)
}

// unshaken explains a handshake that failed. The banner is the server's last message to the user.
func (c Config) unshaken(err error, signers []ssh.Signer, banner string) error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	if odds, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return failure(UnsupportedHost, "%s has no %s algorithm in common with this client; enable one of %s in its sshd_config",
			c.hostPort(), odds.What, strings.Join(odds.SupportedAlgorithms, ", "))
	}
	if text := err.Error(); strings.Contains(text, "unable to authenticate") || strings.Contains(text, "authentication failures") {
		return c.rejected(signers)
	}
	if banner != "" {
		return failure(AuthenticationFailed, "%s ended the login of user %q (%.200s); look for /run/nologin, /etc/nologin or an expired account",
			c.hostPort(), c.User, oneLine(banner))
	}
	return failure(ConnectionLost, "%s hung up before the login (%w); check that this is sshd's port, and its MaxStartups or a tool such as fail2ban", c.hostPort(), err)
}
