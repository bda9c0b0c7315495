package host

import (
	"sync"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// A census keeps one count of the whole pool, which spares many hosts from each making their own.
type census[T any] struct {
	mu     sync.Mutex
	counts T
	taken  time.Time
}

// get counts again if the last count is maxAge old. What it returns must not be changed.
func (c *census[T]) get(hosts *store.Hosts, maxAge time.Duration, count func([]*v1alpha1.SSHHost) T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.taken) >= maxAge {
		c.counts, c.taken = count(hosts.All()), time.Now()
	}
	return c.counts
}

func (c *census[T]) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.taken = time.Time{}
}
