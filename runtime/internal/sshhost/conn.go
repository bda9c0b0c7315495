package sshhost

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// A conn is an SSH connection that notices when its peer is gone.
type conn struct {
	ssh.Conn
	keepAlive time.Duration
	life      context.Context // its cause says why the connection ended
	kill      context.CancelCauseFunc
	onBeat    atomic.Pointer[func()] // called after each answered keepalive
	// shell takes the requests of the one session with which the connection ends.
	shell chan (<-chan *ssh.Request)
	// idleSince is when the last request was sent, or nil while one is in progress or a run goes on.
	idleSince atomic.Pointer[time.Time]
}

func newConn(c ssh.Conn, channels <-chan ssh.NewChannel, requests <-chan *ssh.Request, keepAlive time.Duration) *conn {
	life, kill := context.WithCancelCause(context.Background())
	kept := &conn{Conn: c, keepAlive: keepAlive, life: life, kill: kill, shell: make(chan (<-chan *ssh.Request), 1)}
	go kept.tend(channels, requests)
	return kept
}

func (c *conn) alive() bool { return c.life.Err() == nil }

// tend declines what the server asks and sends keepalives. It stands in for the
// four goroutines of an ssh.Client and a session, which a large fleet would feel.
func (c *conn) tend(channels <-chan ssh.NewChannel, requests <-chan *ssh.Request) {
	context.AfterFunc(c.life, func() { c.Close() })
	defer c.kill(errors.New("the host closed it"))
	ticker := time.NewTicker(c.keepAlive)
	defer ticker.Stop()
	var shellRequests <-chan *ssh.Request
	for {
		select {
		case shellRequests = <-c.shell:
		case request, ok := <-shellRequests:
			if !ok {
				c.kill(errShellEnded)
				return
			}
			_ = request.Reply(false, nil)
		case channel, ok := <-channels:
			if !ok {
				return
			}
			_ = channel.Reject(ssh.Prohibited, "") // a failed write ends the connection
		case request, ok := <-requests:
			if !ok {
				return
			}
			_ = request.Reply(false, nil)
		case <-ticker.C:
			// A recent request has done a keepalive's work, so a host that is probed needs none.
			if idle := c.idleSince.Load(); idle == nil || time.Since(*idle) > 2*c.keepAlive {
				go c.ping()
			}
		}
	}
}

func (c *conn) ping() {
	timer := time.AfterFunc(c.keepAlive, func() { c.kill(fmt.Errorf("no answer to a keepalive in %s", c.keepAlive)) })
	_, _, err := c.SendRequest("keepalive@openssh.com", true, nil)
	timer.Stop()
	if beat := c.onBeat.Load(); err == nil && beat != nil {
		(*beat)()
	}
}

// lost ends the connection for cause, unless it has ended already, and reports that.
func (c *conn) lost(cause error) error {
	c.kill(cause)
	return failure(ConnectionLost, "the connection was lost (%v); if the host did not just reboot, check the network and sshd's log", context.Cause(c.life))
}
