package traffic

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A server answers when it is closed.
type server struct {
	closed   chan struct{}
	received atomic.Int64
}

func (s *server) RoundTrip(*http.Request) (*http.Response, error) {
	s.received.Add(1)
	<-s.closed
	return nil, http.ErrServerClosed
}

// behind returns a server, and a function that sends it requests through a gate and waits until nothing moves.
func behind(t *testing.T, g *Gate) (*server, func(ctx context.Context, n int)) {
	s := &server{closed: make(chan struct{})}
	t.Cleanup(func() { time.Sleep(time.Minute) }) // Every timer runs out.
	return s, func(ctx context.Context, n int) {
		for range n {
			go g.Wrap(s).RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodGet, "/nodes", nil)) //nolint:errcheck // There is never a response.
		}
		synctest.Wait()
	}
}

func (s *server) wantReceived(t *testing.T, want int64, when string) {
	t.Helper()
	if synctest.Wait(); s.received.Load() != want {
		t.Errorf("%s, the server has had %d requests, want %d", when, s.received.Load(), want)
	}
}

func TestABurstIsLetThroughAFewAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := NewGate("/leases")
		s, send := behind(t, gate)
		send(t.Context(), 1000)
		s.wantReceived(t, maxRequests, "before any answer")
		during := gate.InBurst()
		close(s.closed)
		s.wantReceived(t, 1000, "in the end")
		if time.Sleep(2 * lull); !during || gate.InBurst() {
			t.Errorf("InBurst is %t during the burst, and %t after it", during, gate.InBurst())
		}
	})
}

func TestChoresLeaveRoomForOtherRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, send := behind(t, NewGate("/leases"))
		send(Chore(t.Context()), 100)
		s.wantReceived(t, maxChores, "with chores alone")
		send(t.Context(), 1)
		s.wantReceived(t, maxChores+1, "with a request behind them")
		close(s.closed)
	})
}

func TestAChoreYieldsButNotForEver(t *testing.T) {
	for name, c := range map[string]struct {
		answered bool
		wait     time.Duration
	}{"to a request that has just ended": {true, lull}, "to one that goes on": {false, maxYield}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				gate := NewGate("/leases")
				busy, sendUrgent := behind(t, gate)
				s, send := behind(t, gate)
				defer close(s.closed)
				if sendUrgent(t.Context(), 1); c.answered {
					close(busy.closed)
				} else {
					defer close(busy.closed)
				}
				send(Chore(t.Context()), 1)
				time.Sleep(c.wait - time.Millisecond)
				s.wantReceived(t, 0, "too soon")
				time.Sleep(lull / 2)
				s.wantReceived(t, 1, "in time")
			})
		})
	}
}

func TestAWaitingRequestEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := NewGate("/leases")
		s, send := behind(t, gate)
		defer close(s.closed)
		send(t.Context(), maxRequests)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := gate.Wrap(s).RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodGet, "/nodes", nil)); !errors.Is(err, context.DeadlineExceeded) { //nolint:bodyclose // There is never a response.
			t.Errorf("got %v, want the context's error", err)
		}
	})
}

func TestTheLeaseIsRenewedInABurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := NewGate("/leases")
		s, send := behind(t, gate)
		defer close(s.closed)
		send(t.Context(), 1000)
		go gate.Wrap(s).RoundTrip(httptest.NewRequest(http.MethodPut, "/leases/leader", nil)) //nolint:errcheck // There is never a response.
		s.wantReceived(t, maxRequests+1, "with the gate full")
	})
}
