package sshhost_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshhost"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshtest"
)

func TestCommands(t *testing.T) {
	t.Parallel()
	eachSystem(t, func(t *testing.T, s *sshtest.Server, h *sshhost.Host) {
		s.Put("/usr/local/bin/local-tool", []byte("#!/bin/sh\necho $LC_ALL $HOME $PWD\n"), 0o755)
		for _, c := range []struct {
			op   op.Op
			want op.Exit
		}{
			{whoami, op.Exit{Out: "0\n"}},
			{op.Run{Args: []string{"local-tool"}}, op.Exit{Out: "C /root /\n"}},
			{op.Run{Args: []string{"cat"}}, op.Exit{}},
			{op.Run{Args: []string{"echo", "$(id)", "; ls", "*", "--"}}, op.Exit{Out: "$(id) ; ls * --\n"}},
			{op.Sh{Text: "printf out; printf err >&2; exit 103"}, op.Exit{Status: 103, Out: "out", Err: "err"}},
			{op.Sh{Text: "false\necho reached"}, op.Exit{Status: 1}},
			{op.Sh{Text: "cat\necho no input"}, op.Exit{Out: "no input\n"}},
			{op.Sh{Text: `echo "$marker$dir"`, Env: map[string]string{"marker": "a", "dir": "b"}}, op.Exit{Out: "ab\n"}},
			{op.Sh{Text: `echo "${marker-gone}"`}, op.Exit{Out: "gone\n"}},
			{op.Sh{Text: "trap '' TERM; kill 0; echo alive"}, op.Exit{Out: "alive\n"}},
			{op.Sh{Text: "trap 'exit 7' TERM; kill $$"}, op.Exit{Status: 7}},
		} {
			if got := do(t, h, c.op).Exit; got != c.want {
				t.Errorf("%s gave %+v, want %+v", c.op, got, c.want)
			}
		}
		// The shell's own functions are no programs.
		for _, program := range []string{"no-such-program", "finish"} {
			if code := do(t, h, op.Run{Args: []string{program}}).Exit.Code(); code != 127 {
				t.Errorf("%s exited %d, want 127", program, code)
			}
		}
		if n := s.Connections(); n != 1 {
			t.Errorf("%d connections, want 1", n)
		}
	})
}

// junk returns bytes of every value, and often those that a shell cares about.
func junk(random *rand.Rand, size int) string {
	const special = "'\"\\\n\r\t $`%!*c0-\x00\x01\x7f\x81\x88"
	text := make([]byte, size)
	for i := range text {
		text[i] = byte(random.Uint32())
		if random.IntN(2) == 0 {
			text[i] = special[random.IntN(len(special))]
		}
	}
	return string(text)
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	eachSystem(t, func(t *testing.T, _ *sshtest.Server, h *sshhost.Host) {
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 25 {
			stdin := junk(random, i*i*20)
			arg := strings.ReplaceAll(junk(random, i*5), "\x00", "")
			value := strings.ReplaceAll(junk(random, i*5), "\x00", "")
			got := do(t, h, op.Run{
				Args:  []string{"sh", "-c", `cat; printf %s "$1" "$VALUE" >&2`, "sh", arg},
				Stdin: stdin, Env: map[string]string{"VALUE": value},
			}).Exit
			if want := (op.Exit{Out: stdin, Err: arg + value}); got != want {
				t.Fatalf("got %#v, want %#v", got, want)
			}
		}
	})
}

func TestBadOperations(t *testing.T) {
	h := open(t, sshhost.Config{}) // none may get as far as connecting
	for _, c := range []struct {
		op   op.Op
		want string
	}{
		{op.Run{}, "must name a program"},
		{op.Run{Args: []string{"echo", "a\x00b"}}, "NUL"},
		{op.Sh{Env: map[string]string{"A B": ""}}, "environment variable"},
		{op.Read{Path: "etc/hosts"}, "absolute"},
		{op.Remove{Target: at("")}, "absolute"},
		{op.Download{Target: at("/srv/a"), URL: "http://a/\nb"}, "malformed"},
		{op.Service{Verb: op.Stop, Units: []string{"*.service"}}, "not the name"},
		{op.Service{Verb: op.Disable, Units: []string{"../a.service"}}, "not the name"},
	} {
		_, err := h.Do(t.Context(), c.op)
		wantError(t, err, c.want)
	}
}

func TestSecretsStayOutOfArguments(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	s.Sh(`echo ops:hunter2-password | chpasswd; echo 'ops ALL=(ALL) ALL' >/etc/sudoers`)
	c := config(s)
	c.SudoPassword = []byte("hunter2-password")
	h := open(t, c)
	listing := do(t, h, op.Run{
		Args:  []string{"sh", "-c", "cat /proc/[0-9]*/cmdline"},
		Stdin: strings.Repeat("hunter2-stdin", 10_000), Env: map[string]string{"A": "hunter2-env"},
	}).Exit.Stdout()
	if !strings.Contains(listing, "sudo") || strings.Contains(listing, "hunter2") {
		t.Errorf("want sudo and no secret among the arguments of all processes: %q", listing)
	}
	do(t, h, op.Write{Target: at("/srv/token"), Content: "hunter2-file", Mode: 0o600})
	wantSh(t, s, "stat -c %a /run/kpssh; grep -rl hunter2 /run/kpssh /tmp || true", "700")
}

func TestOutputIsBounded(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	h := open(t, config(s))
	if n := len(do(t, h, op.Sh{Text: "head -c 4194304 /dev/zero"}).Exit.Stdout()); n != op.MaxOutput {
		t.Errorf("got %d bytes, want %d", n, op.MaxOutput)
	}
	for _, o := range []op.Op{
		op.Sh{Text: "head -c 4194305 /dev/zero"}, op.Sh{Text: "yes"}, op.Sh{Text: "yes >&2"}, op.Read{Path: "/dev/zero"},
	} {
		if _, err := h.Do(t.Context(), o); !errors.Is(err, op.ErrTooLarge) {
			t.Errorf("%s gave %v, want ErrTooLarge", o, err)
		}
		wantRoot(t, h)
	}
	if n := s.Connections(); n != 1 {
		t.Errorf("%d connections, want 1", n)
	}
}

func TestDaemonLeftBehind(t *testing.T) {
	t.Parallel()
	eachSystem(t, func(t *testing.T, s *sshtest.Server, h *sshhost.Host) {
		do(t, h, op.Sh{Text: `while :; do echo noise; echo noise >&2; : >/srv/alive; sleep 0.01; done &`})
		for range 10 {
			wantRoot(t, h)
		}
		wantRoot(t, open(t, config(s))) // the daemon does not hold the lock
		h.Close()
		await(t, s, `[ "$(ls -d /run/kpssh/shell.* | wc -l)" = 1 ]`)
		s.Sh("rm -f /srv/alive")
		await(t, s, "[ -e /srv/alive ]")
	})
}

// stubborn ignores TERM, and has children in other process groups.
var stubborn = op.Sh{Text: "trap '' TERM; (sleep 600 &); timeout 600 sleep 600 & : >/srv/started; sleep 600"}

func TestCommandIsEnded(t *testing.T) {
	t.Parallel()
	eachSystem(t, func(t *testing.T, s *sshtest.Server, h *sshhost.Host) {
		_, err := h.Do(t.Context(), op.Run{Args: []string{"sleep", "600"}, Timeout: 200 * time.Millisecond})
		if !errors.Is(err, op.ErrTimeout) {
			t.Errorf("got %v, want ErrTimeout", err)
		}
		wantSh(t, s, sleeping+" || echo ended", "ended")

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		done := make(chan error)
		go func() {
			_, err := h.Do(ctx, stubborn)
			done <- err
		}()
		await(t, s, "[ -e /srv/started ] && "+sleeping)
		cancel()
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want context.Canceled", err)
		}
		wantSh(t, s, sleeping+" || echo ended", "ended")
		wantRoot(t, h)
		if n := s.Connections(); n != 1 {
			t.Errorf("%d connections, want 1", n)
		}
	})
}

func TestKilledJobStillReplies(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	c := config(s)
	c.KeepAlive = 2 * time.Second
	h := open(t, c)
	if code := do(t, h, op.Sh{Text: "kill -KILL 0"}).Exit.Code(); code != 137 {
		t.Errorf("exit status %d, want 137", code)
	}
	wantRoot(t, h)
}

func BenchmarkDo(b *testing.B) {
	h := open(b, config(sshtest.Start(b)))
	for name, next := range map[string]func(int) op.Op{
		"run":    func(int) op.Op { return op.Run{Args: []string{"true"}} },
		"exists": func(int) op.Op { return op.Exists{Path: "/"} },
		"write": func(i int) op.Op {
			return op.Write{Target: at("/srv/a"), Content: strings.Repeat("x", i%2), Mode: 0o644}
		},
	} {
		do(b, h, next(1))
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				do(b, h, next(i))
			}
		})
	}
}
