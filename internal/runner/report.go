package runner

import (
	"fmt"
	"strings"
)

// A Report is the outcome of a run. Its JSON is the output of "kpssh profile test".
type Report struct {
	// Name and Version are empty if the profile did not load.
	Name    string `json:"name"`
	Version string `json:"version"`
	Digest  string `json:"digest"`
	Engine  string `json:"engine"`
	Passed  bool   `json:"passed"`
	Steps   []Step `json:"steps"`
	// Coverage is there if unit tests ran.
	Coverage []Coverage `json:"coverage,omitempty"`
	// Kept is there if the host was left up.
	Kept *Kept `json:"kept,omitempty"`
}

// Coverage counts the lines of one file on which a statement of a function starts.
type Coverage struct {
	File    string `json:"file"`
	Lines   int    `json:"lines"`
	Covered int    `json:"covered"`
	Missed  []int  `json:"missed"`
}

func (c Coverage) String() string {
	text := fmt.Sprintf("coverage: %s %d%% (%d of %d lines)", c.File, 100*c.Covered/max(c.Lines, 1), c.Covered, c.Lines)
	if len(c.Missed) > 0 {
		text += "; not run: " + strings.ReplaceAll(strings.Trim(fmt.Sprint(c.Missed), "[]"), " ", ", ")
	}
	return text
}

// Kept holds the shell commands for a host that was left up.
type Kept struct {
	Login  string `json:"login"`
	Remove string `json:"remove"`
}

func (k *Kept) String() string {
	return fmt.Sprintf("The host is still up.\n  log in:  %s\n  remove:  %s", k.Login, k.Remove)
}

// A Status is how a step ended.
type Status string

// A step is skipped when an earlier one has left the host in no known state.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// A Step is the contract check, a unit test, or one stage of a host's life.
type Step struct {
	Name     string   `json:"name"`
	Status   Status   `json:"status"`
	Seconds  float64  `json:"seconds"`
	Warnings []string `json:"warnings,omitempty"`
	Faults   []Fault  `json:"failures,omitempty"`
	// Operations and Journal are masked, and only a failed step has them.
	Operations []string `json:"operations,omitempty"`
	Journal    string   `json:"journal,omitempty"`
}

// A Rule is one of the leave contract's.
type Rule int

// The rules. Rule 5 is about a function's parameters, so it needs no host.
const (
	noRule Rule = iota
	converges
	staysWarm
	survivesReboot
	stops
	_
	mirrorsJoin
	seesZombies
)

// A Fault is one reason why a step failed.
type Fault struct {
	// Rule is 0 for a fault that is not about the contract.
	Rule    Rule   `json:"rule"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

func (f Fault) String() string {
	text := f.Message
	if f.Rule != noRule {
		text = fmt.Sprintf("rule %d: %s", f.Rule, text)
	}
	if f.File != "" {
		text = fmt.Sprintf("%s:%d: %s", f.File, max(f.Line, 1), text)
	}
	return text
}

// Explain returns a step's warnings, faults and evidence as lines for people.
func (s Step) Explain() string {
	var b strings.Builder
	for _, warning := range s.Warnings {
		fmt.Fprintln(&b, "warning:", warning)
	}
	for _, fault := range s.Faults {
		fmt.Fprintln(&b, fault)
	}
	if len(s.Operations) > 0 {
		fmt.Fprint(&b, "operations:\n", Indent(strings.Join(s.Operations, "\n"), "  "))
	}
	if s.Journal != "" {
		fmt.Fprint(&b, "journal:\n", Indent(s.Journal, "  "))
	}
	return b.String()
}

// Indent returns text with a prefix before, and a line end after, every line.
func Indent(text, prefix string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintln(&b, prefix+strings.TrimSuffix(line, "\n"))
	}
	return b.String()
}

// Count returns how many steps ended with a status.
func (r Report) Count(status Status) (n int) {
	for _, step := range r.Steps {
		if step.Status == status {
			n++
		}
	}
	return n
}

// Subject names what was tested.
func (r Report) Subject() string {
	if r.Name == "" {
		return "the profile"
	}
	return r.Name + "@" + r.Version
}
