package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// A Probe is one look at a machine.
type Probe struct {
	// Basis identifies what the probe depends on, other than the machine.
	Basis ProbeBasis
	// Time is when it ended.
	Time time.Time
	// Err is why the probe failed. Then nothing may be concluded from the rest.
	Err error

	// HostKey and JumpKeys are the fingerprints that were accepted, and KnownHosts says that more than first use vouches for them.
	HostKey    string
	JumpKeys   []string
	KnownHosts bool

	Survey runtime.Survey
	// Units are those of the profile that was asked, or nil if there was none.
	Units []string
	// RevisionLost says that the host's own profile is gone, so that the class's was asked, or none.
	RevisionLost bool
	// Member is the zombie check's reason to call the host a member.
	Member string
	// UnreachableAPI is why the machine cannot reach the API server.
	UnreachableAPI error
	// Unfit is the fitness check's reason not to offer the host.
	Unfit string
	// Unwritable says that renewing the machine's marks has failed since.
	Unwritable bool
}

// A ProbeBasis is what a probe's meaning depends on. When it changes, as when a
// Node appears for an unclaimed host, the next probe is due at once.
type ProbeBasis struct {
	claim, node             types.UID
	boot, revision, install string
	retry, reclaim, wake    string
	release, drift          string
}

// ProbeBasis returns the basis of a probe that is made now.
func (f Facts) ProbeBasis() (b ProbeBasis) {
	if f.Node != nil {
		b.node, b.boot = f.Node.UID, f.Node.Status.NodeInfo.BootID
	}
	if f.claimed() {
		return ProbeBasis{claim: f.Host.Status.ClaimRef.UID, boot: b.boot}
	}
	if f.Release != nil {
		b.release, b.drift = f.Release.Revision, f.Release.DriftHash
	}
	b.revision, b.install = f.LeaveRevision(), f.Host.Status.InstallKey
	b.retry, b.reclaim = f.Host.Annotations[v1alpha1.AnnotationRetry], f.Host.Annotations[v1alpha1.AnnotationReclaim]
	b.wake = f.Host.Annotations[v1alpha1.AnnotationWake]
	return b
}

// surveyed reports whether Survey holds. It does if only the zombie check failed.
func (p *Probe) surveyed() bool { return p != nil && (p.Err == nil || p.Survey.Arch != "") }

// SSHFailure returns the failure of SSH in err's chain, or nil.
func SSHFailure(err error) *runtime.SSHError {
	failure, _ := errors.AsType[*runtime.SSHError](err)
	return failure
}

// ReasonOf returns the condition reason that err carries, or else fallback.
func ReasonOf(err error, fallback string) string {
	if failure := SSHFailure(err); failure != nil {
		return string(failure.Reason)
	}
	if errors.Is(err, runtime.ErrWrongMachine) {
		return v1alpha1.ReasonWrongMachine
	}
	if problem, ok := errors.AsType[*pool.Problem](err); ok {
		return problem.Reason
	}
	return fallback
}

// LockedOut reports whether the probe could not get root on the machine.
func (p *Probe) LockedOut() bool { return p != nil && SSHFailure(p.Err) != nil }

// Silent reports whether the machine may be down.
func (p *Probe) Silent() bool { return p.LockedOut() && SSHFailure(p.Err).Unreachable() }

// LostKeeps returns the keeps that are missing, but for those that were never there.
func LostKeeps(survey runtime.Survey, neverThere []string) []string {
	return slices.DeleteFunc(slices.Clone(survey.MissingKeeps), func(path string) bool { return slices.Contains(neverThere, path) })
}

// Leftovers describes what pods have left on a machine.
func Leftovers(survey runtime.Survey) string {
	text := fmt.Sprintf("pods have left processes (%d) and mounts (%d) behind", survey.PodProcesses, len(survey.PodMounts))
	if len(survey.PodMounts) > 0 {
		text += ", such as " + survey.PodMounts[0]
	}
	return text
}
