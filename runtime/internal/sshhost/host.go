// Package sshhost performs operations on a real host, over SSH and as root.
//
// A Host keeps one connection and one root shell, which runs the scripts in
// sh/. An operation is one line to that shell and one reply, so it costs one
// round trip and no login. wire.go gives the format.
package sshhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
)

// A Host is an op.Host behind SSH. It is safe for concurrent use.
type Host struct {
	hop *hop
	run chan struct{} // full while a run holds the host

	turn  chan struct{} // full while an operation uses shell
	shell *shell
	// ending makes one step of asking whether a run goes on and giving up the turn.
	ending sync.Mutex

	identity atomic.Pointer[lock] // nil if any machine will do
}

// New returns a Host that connects on first use, through jump hosts in order.
func New(c Config, jumpHosts ...Config) *Host {
	var via *hop
	for _, jump := range jumpHosts {
		if jump.Dial == nil {
			jump.Dial = c.Dial
		}
		via = share(jump.withDefaults(), via)
	}
	return &Host{
		hop:  &hop{config: c.withDefaults(), via: via},
		run:  make(chan struct{}, 1),
		turn: make(chan struct{}, 1),
	}
}

// Close ends the connection, and with it any operation in progress.
func (h *Host) Close() { h.hop.close() }

// Fingerprint returns that of the host key last accepted, or "".
func (h *Host) Fingerprint() string { return h.hop.accepted() }

// JumpFingerprints returns the same for each jump host, in order.
func (h *Host) JumpFingerprints() []string {
	var all []string
	for jump := h.hop.via; jump != nil; jump = jump.via {
		all = append(all, jump.accepted())
	}
	slices.Reverse(all)
	return all
}

// Expect has the host check its identity whenever it takes its lock. runtime.Identity describes the arguments.
func (h *Host) Expect(machineID, bootID, cluster, host string) {
	h.identity.Store(new(lock(strings.Join([]string{machineID, bootID, cluster, host}, "|"))))
}

func (h *Host) expected() lock { return *cmp.Or(h.identity.Load(), new(anyMachine)) }

// Hold makes the operations until release one run: the lock on the host, which
// the first that changes anything takes, is kept between them. It waits for an
// earlier run of this Host, and costs no round trip.
func (h *Host) Hold(ctx context.Context) (release func(), err error) {
	select {
	case h.run <- struct{}{}:
	case <-ctx.Done():
		return nil, fmt.Errorf("waiting for another run on this host: %w", ctx.Err())
	}
	return func() {
		h.ending.Lock()
		defer h.ending.Unlock()
		<-h.run
		select {
		case h.turn <- struct{}{}:
			h.endTurn()
		default: // whoever has the turn unlocks
		}
	}, nil
}

func (h *Host) endTurn() {
	if h.shell != nil && len(h.run) == 0 {
		h.shell.rest()
	}
	<-h.turn
}

// use calls f with the shell, which it starts if need be. If f only reads and
// finds a kept connection dead, it gets a second try on a new one.
func (h *Host) use(ctx context.Context, reads bool, f func(*shell) error) error {
	select {
	case h.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() {
		h.ending.Lock()
		defer h.ending.Unlock()
		h.endTurn()
	}()
	if h.shell != nil && h.shell.conn.alive() {
		if err := f(h.shell); !reads || ReasonOf(err) != ConnectionLost {
			return err
		}
	}
	h.shell = nil
	c, err := h.hop.connect(ctx)
	if err != nil {
		return err
	}
	if h.shell, err = startShell(ctx, c, h.hop.config, h.expected); err != nil {
		return err
	}
	return f(h.shell)
}

// ask performs one request. A timeout other than zero bounds it.
func (h *Host) ask(ctx context.Context, r request, timeout time.Duration) (answer reply, err error) {
	if slices.ContainsFunc(r.args, func(arg string) bool { return strings.ContainsRune(arg, 0) }) {
		return reply{}, errNUL
	}
	err = h.use(ctx, !r.changes, func(s *shell) error {
		ctx := ctx
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %s", op.ErrTimeout, timeout))
			defer cancel()
		}
		answer, err = s.ask(ctx, r)
		return err
	})
	return answer, err
}

var errNUL = errors.New("an argument, path or variable cannot hold a NUL byte")

// Do performs an operation. A failure of SSH itself has an *Error in its chain.
func (h *Host) Do(ctx context.Context, o op.Op) (op.Result, error) {
	switch o := o.(type) {
	case op.Run:
		return h.runProgram(ctx, o)
	case op.Sh:
		return h.runScript(ctx, o)
	case op.Exists:
		return h.exists(ctx, o.Path)
	case op.Read:
		return h.read(ctx, o.Path)
	case op.Write:
		return h.write(ctx, o)
	case op.Mkdir:
		return h.change(ctx, "mkdir", o.Target)
	case op.Remove:
		return h.change(ctx, "remove", o.Target)
	case op.Download:
		return h.download(ctx, o)
	case op.Service:
		return h.service(ctx, o)
	case op.Fact:
		return h.fact(ctx, o.Name)
	case op.Pause:
		select {
		case <-time.After(o.For):
			return op.Result{}, nil
		case <-ctx.Done():
			return op.Result{}, ctx.Err()
		}
	}
	return op.Result{}, fmt.Errorf("a host cannot perform %q", o)
}
