package sshhost_test

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshhost"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sshtest"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// BenchmarkIdleHost reports what a connected host keeps.
func BenchmarkIdleHost(b *testing.B) {
	s := sshtest.Start(b)
	usage := func() (bytes, goroutines float64) {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc + m.StackInuse), float64(runtime.NumGoroutine())
	}
	bytes, goroutines := usage()
	for b.Loop() {
		do(b, open(b, config(s)), op.Write{Target: at("/srv/a"), Mode: 0o644})
	}
	moreBytes, moreGoroutines := usage()
	b.ReportMetric((moreBytes-bytes)/1024/float64(b.N), "KiB/host")
	b.ReportMetric((moreGoroutines-goroutines)/float64(b.N)-1, "goroutines/host") // one is the server's
}

func TestLostConnection(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*sshtest.Link){"cut": (*sshtest.Link).Cut, "silent": (*sshtest.Link).Silence} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, link := sshtest.Start(t), sshtest.NewLink(t, 0)
			c := config(s)
			c.Dial, c.KeepAlive = link.Dial, 2*time.Second
			h := open(t, c)
			done := start(t, h, stubborn)
			await(t, s, "[ -e /srv/started ] && "+sleeping)
			fail(link)
			if err := <-done; sshhost.ReasonOf(err) != sshhost.ConnectionLost {
				t.Errorf("got %v, want ConnectionLost", err)
			}
			// The next command waits for the lock, and so for the old one's end.
			if do(t, h, op.Sh{Text: sleeping}).Exit.OK() {
				t.Error("the old command still runs")
			}

			fail(link)
			if !do(t, h, op.Exists{Path: "/srv/started"}).True {
				t.Error("a question on a dead connection got the wrong answer")
			}
		})
	}
}

func TestBeatsKeepALongCommandAlive(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	c := config(s)
	c.KeepAlive = 2 * time.Second
	if exit := do(t, open(t, c), op.Sh{Text: "sleep 11"}).Exit; !exit.OK() {
		t.Errorf("got %+v", exit)
	}
}

// Were a request no beat, the host would end the shell after five periods, and the next request would log in again.
func TestRequestsKeepAnIdleShellAlive(t *testing.T) {
	t.Parallel()
	s := sshtest.Start(t)
	c := config(s)
	c.KeepAlive = 2 * time.Second
	h := open(t, c)
	for start := time.Now(); time.Since(start) < 6*c.KeepAlive; {
		do(t, h, op.Exists{Path: "/"})
		do(t, h, op.Pause{For: c.KeepAlive / 4})
	}
	do(t, h, op.Pause{For: 6 * c.KeepAlive}) // With no requests, keepalives take over.
	if do(t, h, op.Exists{Path: "/"}); s.Connections() != 1 {
		t.Errorf("%d connections, want 1", s.Connections())
	}
}

func TestRunsDoNotOverlap(t *testing.T) {
	t.Parallel()
	eachSystem(t, func(t *testing.T, s *sshtest.Server, first *sshhost.Host) {
		second := open(t, config(s))
		release, err := first.Hold(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		do(t, first, op.Sh{Text: "echo first >>/srv/log"})

		do(t, second, op.Exists{Path: "/"}) // questions do not wait
		const waiting = `grep -qsaP '^flock\x009' /proc/[0-9]*/cmdline`
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		gaveUp := make(chan error)
		go func() {
			_, err := second.Do(ctx, whoami)
			gaveUp <- err
		}()
		await(t, s, waiting)
		cancel()
		wantError(t, <-gaveUp, "another run")

		done := start(t, second, op.Sh{Text: "echo second >>/srv/log"})
		await(t, s, waiting)
		do(t, first, op.Sh{Text: "echo first >>/srv/log"})
		release()
		if err := <-done; err != nil {
			t.Fatal(err)
		}
		wantSh(t, s, "cat /srv/log", "first\nfirst\nsecond")
		wantRoot(t, first)
	})
}

func TestCloseLeavesNothing(t *testing.T) {
	t.Parallel()
	eachSystem(t, func(t *testing.T, s *sshtest.Server, h *sshhost.Host) {
		do(t, h, op.Write{Target: at("/srv/a"), Content: padding, Mode: 0o644})
		done := start(t, h, op.Run{Args: []string{"sleep", "600"}})
		await(t, s, sleeping)
		h.Close()
		wantError(t, <-done, "closed")
		await(t, s, `[ "$(ls /run/kpssh)" = lock ] && ! grep -qsxE 'sleep|sudo|sftp-server|sshd' /proc/[0-9]*/comm`)
		_, err := h.Do(t.Context(), whoami)
		wantError(t, err, "closed")
	})
}

func TestRoundTrips(t *testing.T) {
	t.Parallel()
	s, link := sshtest.Start(t), sshtest.NewLink(t, 30*time.Millisecond)
	c := config(s)
	c.Dial, c.KeepAlive = link.Dial, time.Hour
	h := open(t, c)
	s.Put("/usr/local/bin/systemctl", []byte("#!/bin/sh\n"), 0o755) // a stand-in: only the wire matters here
	release, err := h.Hold(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	large := op.Write{Target: at("/srv/large"), Content: strings.Repeat("x", 1<<20), Mode: 0o644}
	do(t, h, large)
	do(t, h, op.Fact{Name: profile.OS})

	count := func(o op.Op) int {
		before := link.RoundTrips()
		do(t, h, o)
		return link.RoundTrips() - before
	}
	for _, o := range []op.Op{
		whoami,
		op.Sh{Text: "true"},
		op.Exists{Path: "/"},
		op.Read{Path: "/etc/passwd"},
		large,
		op.Write{Target: at("/srv/small"), Content: "text", Mode: 0o644},
		op.Mkdir{Target: at("/srv/d")},
		op.Remove{Target: at("/srv/d")},
		op.Service{Verb: op.EnableNow, Units: []string{"a.service", "b.service"}},
	} {
		if n := count(o); n != 1 {
			t.Errorf("%s took %d round trips, want 1", o, n)
		}
	}
	if n := count(op.Fact{Name: profile.Arch}); n != 0 {
		t.Errorf("a second fact took %d round trips, want 0", n)
	}
}
