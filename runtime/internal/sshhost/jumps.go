package sshhost

import (
	"crypto/sha256"
	"fmt"
	"sync"
)

// jumps holds the jump hosts in use. Hosts share one only if they would
// reach it, log in to it and verify it in the same way.
var jumps = struct {
	sync.Mutex
	shared map[hopKey]*hop
}{shared: map[hopKey]*hop{}}

type hopKey struct {
	via      *hop
	settings [sha256.Size]byte
}

// share returns the hop for a jump host, and takes over the caller's share of via.
func share(c Config, via *hop) *hop {
	settings := fmt.Appendf(nil, "%q %q %q %q %q %q %q %t",
		c.hostPort(), c.User, c.PrivateKey, c.Passphrase, c.Certificate, c.KnownHosts, c.Fingerprint, c.NoFirstUse)
	key := hopKey{via, sha256.Sum256(settings)}

	jumps.Lock()
	defer jumps.Unlock()
	if c.Dial != nil && via == nil {
		// Two functions cannot be compared, and may lead to different networks.
		return &hop{config: c, users: 1}
	}
	h := jumps.shared[key]
	if h == nil {
		h = &hop{config: c, via: via, key: key}
		jumps.shared[key] = h
	} else if via != nil {
		via.users-- // h holds a share already
	}
	h.users++
	return h
}

func (h *hop) release() {
	jumps.Lock()
	h.users--
	unused := h.users == 0
	if unused {
		delete(jumps.shared, h.key)
	}
	jumps.Unlock()
	if unused {
		h.close()
	}
}
