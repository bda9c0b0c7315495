package replay_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/program"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/replay"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// A follower reads the file "start", then the file that this names, and so on. It returns the last name.
type follower struct {
	program.Program

	runs int
}

func (f *follower) Call(_ context.Context, _ profile.Phase, c profile.Context, door program.Door) (program.Return, error) {
	f.runs++
	for name := "start"; ; {
		next, err := door(op.Read{Path: name}, program.Site{})
		switch {
		case err != nil:
			return program.Return{}, err
		case next.Text == "":
			return program.Return{Text: name + c.Node.Name}, nil
		case next.Text == "wait":
			_, err := door(op.Pause{}, program.Site{})
			return program.Return{Text: "waited"}, err
		}
		name = next.Text
	}
}

type files map[string]string

type probe struct {
	phase          profile.Phase
	revision, node string
	files          files
}

// run returns how the probe ended, and what it asked of the host.
func (p probe) run(ctx context.Context, code program.Program) (end string, asked []string) {
	returned, err := code.Call(ctx, p.phase, profile.Context{Node: profile.Node{Name: p.node}}, func(o op.Op, _ program.Site) (op.Result, error) {
		asked = append(asked, o.String())
		read, _ := o.(op.Read)
		if p.files[read.Path] == "lost" {
			return op.Result{}, errors.New("the connection was lost")
		}
		return op.Result{Text: p.files[read.Path]}, nil
	})
	return fmt.Sprint(returned.Text, err), asked
}

func TestAProbeAsksAndEndsAsIfNothingWereRemembered(t *testing.T) {
	const zombie = profile.ZombieCheck
	usual, long := files{"start": "a", "a": "b"}, files{"start": "0"}
	for i := range 100 {
		long[fmt.Sprint(i)] = fmt.Sprint(i + 1)
	}
	code, memory := new(follower), new(replay.Memory)
	for _, c := range []struct {
		name  string
		probe probe
		runs  bool
	}{
		{"the first", probe{zombie, "1", "", usual}, true},
		{"the same", probe{zombie, "1", "", usual}, false},
		{"another phase", probe{profile.FitnessCheck, "1", "", usual}, true},
		{"the first phase again", probe{zombie, "1", "", usual}, false},
		{"another last answer", probe{zombie, "1", "", files{"start": "a", "a": "b", "b": "c"}}, true},
		{"another first answer", probe{zombie, "1", "", files{"start": "b"}}, true},
		{"that one again", probe{zombie, "1", "", files{"start": "b"}}, false},
		{"an error in place of an empty answer", probe{zombie, "1", "", files{"start": "b", "b": "lost"}}, true},
		{"the error again", probe{zombie, "1", "", files{"start": "b", "b": "lost"}}, true},
		{"another revision", probe{zombie, "2", "", files{"start": "b"}}, true},
		{"another context", probe{zombie, "2", "node", files{"start": "b"}}, true},
		{"a wait", probe{zombie, "3", "", files{"start": "wait"}}, true},
		{"the wait again", probe{zombie, "3", "", files{"start": "wait"}}, true},
		{"a long run", probe{zombie, "4", "", long}, true},
		{"the long run again", probe{zombie, "4", "", long}, true},
		{"a leave", probe{profile.Leave, "1", "", usual}, true},
		{"the leave again", probe{profile.Leave, "1", "", usual}, true},
	} {
		before := code.runs
		end, asked := c.probe.run(t.Context(), memory.Around(code, c.probe.revision))
		if wantEnd, wantAsked := c.probe.run(t.Context(), new(follower)); end != wantEnd || !slices.Equal(asked, wantAsked) {
			t.Errorf("%s: got %q after %q, want %q after %q", c.name, end, asked, wantEnd, wantAsked)
		}
		if ran := code.runs > before; ran != c.runs {
			t.Errorf("%s: the profile's code ran is %t, want %t", c.name, ran, c.runs)
		}
	}
}
