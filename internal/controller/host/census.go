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

// consult updates the counts if they are maxAge old, and lends them to use.
func (c *census[T]) consult(hosts *store.Hosts, maxAge time.Duration, update func(*T, []*v1alpha1.SSHHost), use func(*T)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.taken) >= maxAge {
		update(&c.counts, hosts.All())
		c.taken = time.Now()
	}
	use(&c.counts)
}

func (c *census[T]) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.taken = time.Time{}
}
