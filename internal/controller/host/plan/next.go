// Package plan chooses a host's next step. It is pure: it has no client and no
// clock, and the time is one of its facts.
package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// An Action is a kind of step. Its value leads the step's errors.
type Action string

// The actions.
const (
	Wait           Action = "reporting"
	ProbeHost      Action = "probing"
	RestoreClaim   Action = "restoring the claim"
	RestoreInstall Action = "restoring the install"
	RecordOnClaim  Action = "annotating the NodeClaim"
	Relabel        Action = "labelling the Node"
	RenewMarks     Action = "updating the marker files"
	AskProviderID  Action = "asking for the providerID"
	AcceptMachine  Action = "accepting the new machine"
	Settle         Action = "clearing the pending leave"
	Install        Action = "installing"
	Uninstall      Action = "uninstalling"
	Join           Action = "joining"
	Rejoin         Action = "joining again"
	Adopt          Action = "adopting the Node"
	RevokeToken    Action = "revoking the token"
	MarkReady      Action = "recording the join"
	FailJoin       Action = "failing the join"
	Leave          Action = "leaving"
	EndClaim       Action = "ending the claim"
	ReopenClaim    Action = "reopening the claim"
	GiveUp         Action = "releasing the host without a leave"
	DropClaim      Action = "deleting the NodeClaim"
	Unclaim        Action = "releasing the host"
	HoldNode       Action = "adding the Node's finalizer"
	DrainNode      Action = "having the Node drained"
	RemoveNode     Action = "removing the Node"
	Drain          Action = "draining"
	TakeOver       Action = "taking over"
	StandDown      Action = "ending the takeover"
	BeginTest      Action = "beginning a test join"
	OpenNode       Action = "opening the Node to DaemonSets"
	Vacate         Action = "starting the node's drain"
	BeginUpkeep    Action = "beginning the patch or reboot"
	EndUpkeep      Action = "ending the patch or reboot"
	DropUpkeep     Action = "cancelling the patch or reboot"
	RefuseUpkeep   Action = "refusing the patch"
	Patch          Action = "patching"
	Reboot         Action = "rebooting"
	EndReboot      Action = "recording the reboot"
	FailReboot     Action = "failing the reboot"
	RestartAgent   Action = "restarting the agent"
	EndRepair      Action = "recording the repair"
	FailNode       Action = "marking the node as failed"
	ReadPower      Action = "reading the power state"
	Sleep          Action = "shutting down"
	ForceOff       Action = "forcing the power off"
	MarkOff        Action = "recording the sleep"
	Wake           Action = "powering on"
	MarkOn         Action = "recording the wake"
	FailPower      Action = "failing the sleep or wake"
	FailClaim      Action = "marking the NodeClaim as failed"
	MendPower      Action = "clearing the power failure"
	DropRequest    Action = "removing the request"
	LetGo          Action = "removing the SSHHost's finalizer"
)

// A Step is what to do next, and what the status says meanwhile.
type Step struct {
	Do Action
	// State is empty for a step that leaves the state and its reason as they are.
	State           v1alpha1.HostState
	Reason, Message string
	// Until is when a wait should end, if that is known.
	Until time.Time
}

// Next chooses a host's next step.
func Next(f Facts) Step {
	if lost := f.LostClaim(); lost != nil {
		return stepf(RestoreClaim, v1alpha1.HostClaimed, v1alpha1.ReasonRestored, "restored the reference to NodeClaim %s, which was missing from the host's status", lost.Name)
	}
	switch open := pool.OpenUpkeep(f.Host); {
	case open != nil && open != f.UpkeepDue():
		return Step{Do: DropUpkeep}
	case f.ServedRequest() != "":
		return Step{Do: DropRequest}
	case f.mayBeOff() && f.readingDue(f.ProbeInterval):
		return Step{Do: ReadPower}
	case f.claimed():
		return nextClaimed(f)
	case f.asleep():
		return whileAsleep(f)
	}
	return withPower(f, whileOn(f))
}

// IsChore reports whether a step only brings a host nearer to being offered, so that no pod and no bill waits for it.
func (f Facts) IsChore(s Step) bool {
	unready := slices.Contains([]v1alpha1.HostState{"", v1alpha1.HostPending, v1alpha1.HostInstalling}, f.Host.Status.State)
	return unready && !f.claimed() && f.Node == nil && (s.Do == ProbeHost || s.Do == Install || s.Do == Wait)
}

func stepf(do Action, state v1alpha1.HostState, reason, format string, args ...any) Step {
	return Step{Do: do, State: state, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// waitOut waits in a state for the end of a back-off.
func waitOut(state v1alpha1.HostState, failure *v1alpha1.Failure) Step {
	s := stepf(Wait, state, failure.Reason, "%s; the next try is at %s", failure.Message, failure.RetryAt.UTC().Format(time.RFC3339))
	s.Until = failure.RetryAt.Time
	return s
}

// silence explains why a host that SSH cannot reach has not been given up.
func silence(f Facts) string {
	timeout, limited := pool.UnreachableTimeout(f.Class)
	switch {
	case !f.Probe.Silent() || !limited:
		return ""
	case f.Overdue() && f.Zone.CutOff():
		return fmt.Sprintf("; %s, which looks like a network outage, so the host is not declared dead", f.Zone)
	case f.Overdue():
		return "; its kubelet has renewed its lease recently, so the host is not declared dead"
	}
	return fmt.Sprintf("; the host is declared dead once it and its kubelet have not responded for %v", timeout)
}
