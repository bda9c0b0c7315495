// Package replay spares a probe from running a profile's code again.
//
// A phase learns of the world only from its context and its operations. So if
// the host gives the same answers as the last time, the phase would ask the
// same questions and come to the same end. The questions are asked all the same.
package replay

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/program"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// maxSteps bounds what is kept for a host. A longer run is not remembered.
const maxSteps = 64

// A Memory holds one host's last run of each phase that probes. Its zero value
// is empty, and it is safe for concurrent use.
type Memory struct {
	mu   sync.Mutex
	last []run
}

// A run keeps only digests of what it was told, which may be large or secret.
type run struct {
	phase    profile.Phase
	given    digest
	steps    []step
	returned program.Return
}

type step struct {
	op     op.Op
	site   program.Site
	answer digest
	// script makes all hosts share one copy of a script's text.
	script unique.Handle[string]
}

type digest uint64

var seed = maphash.MakeSeed()

func digestOf(values ...any) digest {
	var hash maphash.Hash
	hash.SetSeed(seed)
	fmt.Fprintf(&hash, "%#v", values)
	return digest(hash.Sum64())
}

// An answer is a result and its error in a form that can be hashed as it is, however large.
type answer struct {
	exit             profile.Result
	text, names, err string
	yes              bool
}

// An exchange is an operation that the host has performed.
type exchange struct {
	step

	result op.Result
	err    error
}

func ask(door program.Door, o op.Op, site program.Site) exchange {
	result, err := door(o, site)
	got := answer{result.Exit, result.Text, strings.Join(result.Names, "/"), fmt.Sprint(err), result.True}
	e := exchange{step{op: o, site: site, answer: digest(maphash.Comparable(seed, got))}, result, err}
	if sh, ok := o.(op.Sh); ok {
		e.script = unique.Make(sh.Text)
		sh.Text = e.script.Value()
		e.op = sh
	}
	return e
}

// Around returns p with this memory. Revision must identify p's code.
func (m *Memory) Around(p program.Program, revision string) program.Program {
	return remembering{p, m, revision}
}

type remembering struct {
	program.Program

	memory   *Memory
	revision string
}

// Call implements program.Program.
func (r remembering) Call(ctx context.Context, name profile.Phase, c profile.Context, door program.Door) (program.Return, error) {
	if phase, _ := program.Lookup(name); !phase.Probes {
		return r.Program.Call(ctx, name, c, door)
	}
	now := run{phase: name, given: digestOf(r.revision, c)}
	var asked []exchange
	if last := r.memory.recall(name); last.given == now.given {
		var same bool
		if asked, same = last.askAgain(door); same {
			return last.returned, nil
		}
	}

	var err error
	timeless := true
	now.returned, err = r.Program.Call(ctx, name, c, func(o op.Op, site program.Site) (op.Result, error) {
		var e exchange
		if len(asked) > 0 && digestOf(asked[0].op) == digestOf(o) {
			e, asked = asked[0], asked[1:]
		} else {
			e, asked = ask(door, o, site), nil
		}
		_, waits := o.(op.Pause) // How often a wait asks depends on the clock.
		if timeless = timeless && !waits && len(now.steps) < maxSteps; timeless {
			now.steps = append(now.steps, e.step)
		}
		return e.result, e.err
	})
	if err == nil && timeless {
		r.memory.keep(now)
	}
	return now.returned, err
}

// askAgain repeats the run's operations, up to the first that has another answer.
func (r run) askAgain(door program.Door) (asked []exchange, same bool) {
	for _, s := range r.steps {
		e := ask(door, s.op, s.site)
		if asked = append(asked, e); e.answer != s.answer {
			return asked, false
		}
	}
	return asked, true
}

func (m *Memory) recall(phase profile.Phase) run {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.last {
		if r.phase == phase {
			return r
		}
	}
	return run{}
}

func (m *Memory) keep(r run) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.last = append(slices.DeleteFunc(m.last, func(old run) bool { return old.phase == r.phase }), r)
}
