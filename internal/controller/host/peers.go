package host

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// A powerCensus is the census by which hosts sleep and wake.
type powerCensus struct {
	census[plan.Census]

	// turn is held by the one host that is deciding to sleep or wake.
	turn sync.Mutex
	// announcing is true while a change is about to be announced.
	announcing atomic.Bool
}

func (c *powerCensus) around(hosts *store.Hosts, host *v1alpha1.SSHHost, maxAge time.Duration) (peers plan.Peers) {
	c.consult(hosts, maxAge, (*plan.Census).Update, func(counts *plan.Census) { peers = counts.Around(host) })
	return peers
}

// changed has the pool counted again and calls announce, after a pause that folds a burst of changes into one.
func (c *powerCensus) changed(announce func()) {
	if c.announcing.Swap(true) {
		return
	}
	time.AfterFunc(time.Second, func() {
		c.announcing.Store(false)
		c.expire()
		announce()
	})
}

// peerMatters is what of a host can make another sleep or wake.
func peerMatters(host *v1alpha1.SSHHost) []any {
	return []any{host.Generation, host.Status.State, pool.PowerState(host), pool.Withdrawn(host)}
}

// beginInTurn is begin for a sleep or wake that was chosen on the word of a census. It chooses
// again with a new one, one host at a time, so that two hosts never count on each other.
func (p *pass) beginInTurn(ctx context.Context, s plan.Step) error {
	state := pool.PowerState(p.facts.Host)
	if p.facts.Host.Status.ClaimRef != nil || state == v1alpha1.PowerPoweringOff || state == v1alpha1.PowerWaking {
		return p.begin(ctx, s)
	}
	p.c.census.turn.Lock()
	defer p.c.census.turn.Unlock()
	p.facts.Peers = p.c.census.around(p.c.Hosts, p.facts.Host, 0)
	if plan.Next(p.facts).Do != s.Do {
		return errHeldUp
	}
	return p.begin(ctx, s)
}

// A stagger keeps the power-ons of a zone apart.
type stagger struct{ byZone sync.Map }

type zoneStagger struct {
	*rate.Limiter
	// chores lets hosts with no claim queue one at a time, so that a claim never waits behind a whole batch.
	chores sync.Mutex
}

func (s *stagger) wait(ctx context.Context, host *v1alpha1.SSHHost, gap time.Duration) error {
	found, _ := s.byZone.LoadOrStore(pool.Zone(host), &zoneStagger{Limiter: rate.NewLimiter(rate.Every(gap), 1)})
	zone := found.(*zoneStagger)
	if host.Status.ClaimRef == nil {
		zone.chores.Lock()
		defer zone.chores.Unlock()
	}
	return zone.Wait(ctx)
}
