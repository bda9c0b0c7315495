package sshhost

import (
	"bufio"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/known"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

//go:embed sh
var scripts embed.FS

// MarksFile is where a controller records that a host is its own.
const MarksFile = "/var/lib/kpssh/marks"

// prelude is sh/serve.sh with the job's script in a variable.
var prelude = sync.OnceValue(func() string {
	read := func(names ...string) (text string) {
		for _, name := range names {
			file, _ := scripts.ReadFile("sh/" + name + ".sh")
			text += string(file)
		}
		return text
	}
	controlPlane := slices.Clone(known.ControlPlaneFiles)
	for _, unit := range known.ControlPlaneUnits {
		controlPlane = append(controlPlane, "/run/systemd/units/invocation:"+unit) // It is there while the unit runs.
	}
	operations := fmt.Sprintf("marks_file=%s control_plane=%q\n", MarksFile, strings.Join(controlPlane, " ")) +
		read("command", "files", "units", "starters", "inspect", "reach", "identity", "job")
	return "operations='" + strings.ReplaceAll(operations, `'`, `'\''`) + "'\n" + read("serve")
})

// stopTimeout is how long a host gets to end a command: it allows two seconds
// between TERM and KILL. After that the connection is given up.
const stopTimeout = 10 * time.Second

// A shell is the kept root shell. It lives and dies with its connection, and
// serves one request at a time.
type shell struct {
	conn    *conn
	session *session
	sending sync.Mutex

	dir        string // its private folder under /run
	sftpServer string // empty if the host has none, or it cannot be used
	spool      *spool
	locked     bool
	asked      time.Time // when the last request was sent
	expected   func() lock
	facts      map[profile.Fact]string
}

func startShell(ctx context.Context, c *conn, config Config, expected func() lock) (*shell, error) {
	patience := 3 * config.ConnectTimeout // sudo may wait for DNS or a directory server
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	spare := context.AfterFunc(limited, func() { c.kill(limited.Err()) })
	s := &shell{conn: c, expected: expected}
	err := s.start(config)
	switch {
	case !spare() && ctx.Err() != nil:
		return nil, fmt.Errorf("starting a root shell: %w", ctx.Err())
	case limited.Err() != nil:
		err = failure(UnsupportedHost, "user %q gets no root shell within %s; look for a login script that waits for input, or a slow sudo", config.User, patience)
	}
	if err != nil {
		c.kill(err)
		return nil, err
	}
	beat := func() { s.say("beat\n") }
	c.onBeat.Store(&beat)
	return s, nil
}

func (s *shell) start(config Config) (err error) {
	// What the login has set, such as a proxy in /etc/environment, must not reach a profile's commands.
	if s.session, err = asRoot(s.conn, config, "env -i /bin/sh"); err != nil {
		return err
	}
	hello := newMarker()
	s.say(fmt.Sprintf("hello=%s beat=%.0f\n%s", hello, math.Ceil(config.KeepAlive.Seconds()), prelude()))
	var said capped
	if _, err := s.session.stderr.until(&said, hello); err != nil {
		return s.conn.explain(failure(UnsupportedHost, "the root shell cannot start: %s", oneLine(said.String())))
	}
	line, err := s.session.stderr.restOfLine()
	if err != nil {
		return s.conn.lost(err)
	}
	s.dir, s.sftpServer, _ = strings.Cut(line, " ")
	s.conn.shell <- s.session.requests
	return nil
}

var errShellEnded = errors.New("the root shell ended")

// writers are small, since a connection keeps two buffers the size of its largest packet for good.
var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 1<<10) }}

// send writes whole lines. A failure shows when the reply is read.
func (s *shell) send(lines func(*bufio.Writer)) {
	s.sending.Lock()
	defer s.sending.Unlock()
	w := writers.Get().(*bufio.Writer)
	defer writers.Put(w)
	w.Reset(s.session)
	lines(w)
	_ = w.Flush()
}

func (s *shell) say(lines string) { s.send(func(w *bufio.Writer) { _, _ = w.WriteString(lines) }) }

func (s *shell) sendRequest(r request, marker string, take lock) {
	s.send(func(w *bufio.Writer) { r.write(w, marker, take) })
}

// ask performs a request, first taking the host's lock if it must.
func (s *shell) ask(ctx context.Context, r request) (reply, error) {
	if !r.changes || s.locked {
		return s.exchange(ctx, r, noLock)
	}
	s.locked = true // also if the reply never says so
	answer, err := s.exchange(ctx, r, s.expected())
	if err == nil && answer.status == statusBusy {
		if answer, err = s.exchange(ctx, request{name: "lock"}, noLock); cmp.Or(err, answer.failure()) != nil {
			err = fmt.Errorf("waiting for another run to release /run/kpssh/lock: %w", cmp.Or(err, answer.failure()))
		} else {
			answer, err = s.exchange(ctx, r, s.expected())
		}
	}
	if err == nil && answer.status == statusStranger {
		err = op.ErrWrongMachine
	}
	if err != nil {
		s.unlock() // it may or may not have been taken
	}
	return answer, err
}

func (s *shell) unlock() {
	if s.locked && s.conn.alive() {
		s.say("unlock\n")
	}
	s.locked = false
}

// rest ends a run, or an operation outside one.
func (s *shell) rest() {
	s.unlock()
	s.conn.idleSince.Store(new(s.asked))
}

// exchange sends a request and reads its reply. If ctx ends first, or the reply
// is too large, it returns once the host has ended the job.
func (s *shell) exchange(ctx context.Context, r request, take lock) (reply, error) {
	if ctx.Err() != nil {
		return reply{}, context.Cause(ctx)
	}
	s.asked = time.Now()
	if s.conn.idleSince.Swap(nil) != nil { // It has had no keepalives, so it may be dead.
		defer time.AfterFunc(time.Second, s.conn.ping).Stop()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	marker := newMarker()
	sent, done := make(chan struct{}), make(chan error, 1)
	var answer reply
	go func() {
		s.sendRequest(r, marker, take)
		close(sent)
		done <- s.receive(&answer, marker, func() { cancel(op.ErrTooLarge) })
	}()

	select {
	case err := <-done:
		if err != nil {
			return reply{}, s.conn.lost(errShellEnded)
		}
		if errors.Is(context.Cause(ctx), op.ErrTooLarge) {
			return reply{}, op.ErrTooLarge
		}
		return answer, nil
	case <-s.conn.life.Done():
		return reply{}, s.conn.lost(nil)
	case <-ctx.Done():
		s.stop(sent, done)
		return reply{}, context.Cause(ctx)
	}
}

// stop ends the job in progress, or else the connection, which does the same.
func (s *shell) stop(sent <-chan struct{}, done <-chan error) {
	stopped := make(chan error, 1)
	go func() {
		<-sent
		// The job's own reply may end before all its processes have, but the
		// shell answers the ping only after that.
		marker := newMarker()
		s.say("stop\n")
		s.sendRequest(request{name: "ping"}, marker, noLock)
		stopped <- errors.Join(<-done, s.receive(new(reply), marker, nil))
	}()
	select {
	case err := <-stopped:
		if err != nil {
			s.conn.kill(errShellEnded)
		}
	case <-s.conn.life.Done():
	case <-time.After(stopTimeout):
		s.conn.kill(errors.New("a command could not be stopped"))
	}
}

func (s *shell) receive(answer *reply, marker string, over func()) error {
	stdout, stderr := capped{over: over}, capped{over: over}
	side := make(chan error)
	go func() {
		_, err := s.session.stderr.frame(&stderr, marker)
		side <- err
	}()
	status, err := s.session.stdout.frame(&stdout, marker)
	err = errors.Join(err, <-side)
	*answer = reply{status, stdout.String(), stderr.String()}
	return err
}
