package sshhost

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/crypto/ssh"
)

// A session is a program that runs as root on the host.
type session struct {
	ssh.Channel
	stdout, stderr stream
	// requests must be declined, and ends with the session.
	requests <-chan *ssh.Request
}

// asRoot starts a program, through sudo unless the user is root, and skips what
// the login prints. To give up on it, end the connection.
func asRoot(c *conn, config Config, program string) (*session, error) {
	channel, requests, err := c.OpenChannel("session", nil)
	if _, refused := errors.AsType[*ssh.OpenChannelError](err); refused {
		return nil, failure(UnsupportedHost, "sshd refuses a session (%w); set its MaxSessions to 1 or more", err)
	} else if err != nil {
		return nil, c.lost(err)
	}
	s := &session{channel, stream{from: channel}, stream{from: channel.Stderr()}, requests}
	if err := s.elevate(c, config, program); err != nil {
		go ssh.DiscardRequests(requests)
		s.Close()
		return nil, err
	}
	return s, nil
}

// elevate sends the password only when sudo prompts for it: were it sent
// unasked, the program would read it.
func (s *session) elevate(c *conn, config Config, program string) error {
	marker, password := newMarker(), typed(config.SudoPassword)
	sudo := "sudo -n"
	if len(password) > 0 {
		sudo = "sudo -S -p $m-password"
	}
	// The login shell may be csh or fish. All of them agree on single quotes
	// around text that has no quote, backslash, newline or exclamation mark.
	command := fmt.Sprintf(`/bin/sh -c 'export LC_ALL=C PATH="$PATH:/usr/bin:/bin"; m=%s; echo $m-login >&2; `+
		`[ "$(id -u)" = 0 ] || set -- %s; exec "$@" /bin/sh -c "echo $m-root >&2; echo $m-root; exec %s"'`, marker, sudo, program)
	if _, err := s.SendRequest("exec", false, ssh.Marshal(struct{ Command string }{command})); err != nil {
		return c.lost(err)
	}

	var said capped
	if _, err := s.stderr.until(&said, marker+"-login\n"); err != nil {
		_, _ = s.stdout.until(&said) // nologin speaks on standard output
		if strings.Contains(said.String(), "expired") {
			return failure(AuthenticationFailed, "the password of user %q has expired, so sshd runs no command; set a new one, or run chage -d $(date +%%F) -M -1 %[1]s", config.User)
		}
		return c.explain(failure(UnsupportedHost, "user %q can log in but not run /bin/sh (%s); give the user a login shell and no forced command",
			config.User, oneLine(said.String())))
	}
	root := marker + "-root\n"
	for asked := false; ; asked = true {
		said.Reset()
		mark, err := s.stderr.until(&said, root, marker+"-password")
		switch {
		case err != nil:
			return c.explain(sudoRefusal(config.User, oneLine(said.String())))
		case mark == root:
			if _, err := s.stdout.until(io.Discard, root); err != nil {
				return c.lost(err)
			}
			return nil
		case asked:
			return failure(SudoDenied, "sudo rejects the password of user %q; correct sudoPassword in the Secret", config.User)
		}
		if _, err := fmt.Fprintf(s, "%s\n", password); err != nil {
			return c.lost(err)
		}
	}
}

// explain returns err, which explains why a session ended, unless it ended
// because the whole connection did.
func (c *conn) explain(err error) error {
	if _, _, gone := c.SendRequest("keepalive@openssh.com", true, nil); gone != nil {
		return c.lost(gone)
	}
	return err
}

func sudoRefusal(user, said string) error {
	switch {
	case strings.Contains(said, "password is required"), strings.Contains(said, "authentication is required"):
		return failure(SudoDenied, "sudo wants a password from user %q; add sudoPassword to the Secret, or \"%[1]s ALL=(ALL) NOPASSWD: ALL\" to sudoers", user)
	case strings.Contains(said, "must have a tty"):
		return failure(SudoDenied, "sudo wants a TTY; add \"Defaults:%s !requiretty\" to sudoers", user)
	case strings.Contains(said, "sudo: not found"):
		return failure(SudoDenied, "user %q is not root, and the host has no sudo; install it, or log in as root", user)
	}
	return failure(SudoDenied, "sudo gives user %q no root shell (%s); add \"%[1]s ALL=(ALL) NOPASSWD: ALL\" to sudoers", user, said)
}
