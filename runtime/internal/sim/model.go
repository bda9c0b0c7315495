package sim

import (
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/explore"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/op"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/shell"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// A Start is the set of states that a host may be in at first.
type Start int

const (
	// Installed has the declared units and keeps, with the units off.
	Installed Start = iota
	// Bare is Installed, but each of the keeps may be missing.
	Bare
	// Anything has each unit in any state or absent, and each file present or not.
	Anything
)

// A Model is what the hosts of one exploration have in common.
type Model struct {
	Declaration profile.Declaration
	Start       Start
	// Written holds the files that the profile writes, with contents seen there.
	// A host that starts as Anything may have them.
	Written map[string][]string
	// Respond, if not nil, is asked about each command first.
	Respond func(op.Run) (op.Exit, bool)

	heard         map[string]parts
	merged, stale bool
	scripts       map[scriptKey]parsed
}

// Refresh reports whether paths have merged that may differ in a part of a
// result that the profile has since been seen to look at. If so, the exploration
// must begin again, and will tell them apart.
func (m *Model) Refresh() (stale bool) {
	if stale = m.stale; stale {
		m.stale, m.merged = false, false
	}
	return stale
}

// NewHost returns a host whose choices path makes. With a nil path there are no
// unknown files or units, and unknown commands succeed and print nothing.
func (m *Model) NewHost(path *explore.Path) *Host {
	if m.heard == nil {
		m.heard, m.scripts = map[string]parts{}, map[scriptKey]parsed{}
	}
	h := &Host{model: m, path: path, began: path.Scope()}
	if m.Start == Installed {
		h.RestoreKeeps()
	}
	return h
}

type scriptKey struct {
	text string
	bash bool
}

type parsed struct {
	script *shell.Script
	err    error
}

func (m *Model) parse(text string, bash bool) (*shell.Script, error) {
	p, ok := m.scripts[scriptKey{text, bash}]
	if !ok {
		p.script, p.err = shell.Parse(text, bash)
		m.scripts[scriptKey{text, bash}] = p
	}
	return p.script, p.err
}
