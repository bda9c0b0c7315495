package contract

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/program"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sandbox"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sim"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// A run is one path's pass over one simulated host.
type run struct {
	*checker
	host *sim.Host
	// start describes the host, as far as its assumptions do not.
	start string
}

// finding returns a finding that the run so far shows.
func (r *run) finding(rule Rule, pos program.Pos, format string, args ...any) Finding {
	start := slices.DeleteFunc([]string{r.start, r.host.Assumptions()}, func(part string) bool { return part == "" })
	return Finding{
		Rule: rule, Pos: pos, Message: r.secrets.Mask(fmt.Sprintf(format, args...)),
		Start: cmp.Or(strings.Join(start, "; "), "any host"), Steps: r.host.Steps(r.secrets.Mask),
	}
}

// breaks reports that the run breaks a rule, unless the same is reported already.
func (r *run) breaks(rule Rule, subject string, pos program.Pos, format string, args ...any) {
	if r.wants(rule, subject) {
		r.report(subject, r.finding(rule, pos, format, args...))
	}
}

// call runs a phase through the sandbox, and reports what breaks the sandbox or a limit.
func (r *run) call(phase profile.Phase, c profile.Context) (_ program.Return, failure *program.Failure, reported bool) {
	if !r.entered[phase] {
		r.entered[phase] = true
		r.enter(r.defined(phase))
	}
	box := sandbox.Sandbox{Declaration: r.decl, Phase: phase, Host: r.host, Secrets: &r.secrets}
	returned, failure := box.Call(r.ctx, r.program, c)
	if failure == nil || r.host.Over() {
		return returned, nil, false
	}
	switch {
	case r.ctx.Err() != nil && r.runs > 1: // no one run is to blame, and checkLeave says so
	case failure.Kind == program.Limit:
		r.halted = true
		r.breaks(Sound, "limit", failure.Pos, "%s", failure.Message)
	case failure.Kind == program.ReadOnly:
		r.breaks(SeesZombies, "changes", failure.Pos, "%s", failure.Message)
	case failure.Kind == program.Refused && !invented(failure.Message):
		r.breaks(Sound, failure.Pos.String(), failure.Pos, "%s", failure.Message)
	default:
		return returned, failure, false
	}
	return returned, failure, true
}

// invented reports whether text holds something that the check made up.
func invented(text string) bool {
	return strings.Contains(text, sim.Invented) || strings.Contains(text, sampleText)
}

// explain says why a phase failed, and how such a failure is usually mended.
func (r *run) explain(failure *program.Failure) string {
	message, fault := failure.Message, r.host.Fault()
	if failure.Kind == program.Exited && fault != "" {
		message += " (" + fault + ")"
	}
	switch {
	case failure.Kind == program.Missing:
		return message + "; ask host.exists first"
	case failure.Kind != program.Exited && failure.Kind != program.HostFailed:
		return message
	case strings.Contains(fault, "is masked"):
		return message + "; have leave disable the unit instead of masking it, or have join unmask it"
	case strings.HasPrefix(fault, "systemctl: "):
		return message + "; host.service.stop and host.service.disable accept a unit in any state"
	case fault != "":
		return message + "; test for it first, or let that step fail"
	}
	return message
}
