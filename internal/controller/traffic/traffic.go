// Package traffic keeps the controller from swamping the API server, and lets
// the work that pods wait for go ahead of the work that none does.
//
// Karpenter sends a request for each NodeClaim of a burst at the same moment. An
// API server that works on all of them at once answers no sooner, and is then
// too slow to renew a lease.
package traffic

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// maxRequests is how many requests may await their answers, and maxChores how many of them may be chores.
	maxRequests, maxChores = 32, 4
	// lull is how long other requests must have stopped before a chore starts. It spans the gaps within one join.
	lull = 40 * time.Millisecond
	// maxYield is the longest that a chore waits for a lull, so that chores go on through a long burst.
	maxYield = 250 * time.Millisecond
)

type choreKey struct{}

// Chore marks the requests made with a context as ones that no pod waits for.
func Chore(ctx context.Context) context.Context { return context.WithValue(ctx, choreKey{}, true) }

// A Gate admits the requests of all clients that share it, in the order in which they come.
type Gate struct {
	leases           string
	requests, chores *semaphore.Weighted
	// urgent counts the requests that are no chores, from their start until a lull after their end.
	urgent atomic.Int64
}

// NewGate returns a gate with nothing in flight. A request whose path contains leases never waits.
func NewGate(leases string) *Gate {
	return &Gate{leases: leases, requests: semaphore.NewWeighted(maxRequests), chores: semaphore.NewWeighted(maxChores)}
}

// InBurst reports whether there is more urgent work than the gate lets through at once.
func (g *Gate) InBurst() bool { return g.urgent.Load() > maxRequests }

// Wrap puts a transport behind the gate. A request keeps its place until its answer begins, so a watch soon gives it up.
func (g *Gate) Wrap(next http.RoundTripper) http.RoundTripper { return gated{g, next} }

type gated struct {
	*Gate

	next http.RoundTripper
}

func (g gated) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.Contains(r.URL.Path, g.leases) {
		return g.next.RoundTrip(r)
	}
	ctx := r.Context()
	if ctx.Value(choreKey{}) == nil {
		g.urgent.Add(1)
		defer time.AfterFunc(lull, func() { g.urgent.Add(-1) })
	} else {
		if err := g.chores.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer g.chores.Release(1)
		g.yield()
	}
	if err := g.requests.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer g.requests.Release(1)
	return g.next.RoundTrip(r)
}

func (g *Gate) yield() {
	for start := time.Now(); g.urgent.Load() > 0 && time.Since(start) < maxYield; {
		time.Sleep(lull / 4)
	}
}
