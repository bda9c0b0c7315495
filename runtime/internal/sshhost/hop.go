package sshhost

import (
	"context"
	"errors"
	"sync"

	"github.com/kpssh/karpenter-provider-ssh/internal/sshfile"
)

// A hop keeps one connection to an SSH server: the host itself, or a jump host.
type hop struct {
	config Config
	via    *hop // the jump host before it, or nil

	// key and users are for a shared hop, and are guarded by jumps.
	key   hopKey
	users int

	// known spares each attempt a search of the whole fleet's keys. Attempts never overlap.
	known *sshfile.Known

	mu          sync.Mutex
	fingerprint string // of the key last accepted
	last        *attempt
	closed      bool
}

// An attempt is one try at connecting. All who wait for it share its outcome,
// so a silent jump host costs the hosts behind it one timeout, not one each.
type attempt struct {
	cancel context.CancelFunc
	done   chan struct{}
	conn   *conn
	err    error
}

func (a *attempt) spent() bool {
	select {
	case <-a.done:
		return a.err != nil || !a.conn.alive()
	default:
		return false
	}
}

// connect returns the kept connection, or a new one if that is dead.
func (h *hop) connect(ctx context.Context) (*conn, error) {
	h.mu.Lock()
	if h.closed {
		h.mu.Unlock()
		return nil, errClosed
	}
	if h.last == nil || h.last.spent() {
		ctx, cancel := context.WithCancel(context.Background()) // It outlives the caller, and must not keep the caller's values.
		a := &attempt{cancel: cancel, done: make(chan struct{})}
		h.last = a
		go func() {
			defer close(a.done)
			defer cancel()
			a.conn, a.err = h.open(ctx)
		}()
	}
	a := h.last
	h.mu.Unlock()

	select {
	case <-a.done:
		return a.conn, a.err
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil, h.config.silent(h.via, ctx.Err())
		}
		return nil, ctx.Err()
	}
}

func (h *hop) accepted() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.fingerprint
}

// close ends the connection, and gives up this hop's share of its jump host.
func (h *hop) close() {
	h.mu.Lock()
	a, again := h.last, h.closed
	h.closed = true
	h.mu.Unlock()
	if again {
		return
	}
	if a != nil {
		a.cancel()
		<-a.done
		if a.err == nil {
			a.conn.kill(errClosed)
		}
	}
	if h.via != nil {
		h.via.release()
	}
}
