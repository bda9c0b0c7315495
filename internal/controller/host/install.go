package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// install makes the host warm: installed, and seen to be out of the cluster.
func (p *pass) install(ctx context.Context, s plan.Step) error {
	prof, err := p.c.Revisions.Open(ctx, p.facts.Release.Revision)
	if err != nil {
		return err
	}
	given, err := p.profileContext(ctx, prof)
	if problem, ok := errors.AsType[*pool.Problem](err); ok {
		return p.holdUp(ctx, v1alpha1.HostPending, problem.Reason, problem.Message)
	} else if err != nil {
		return err
	}
	if !p.c.installs.take(p.facts.Host.Name) {
		return p.holdUp(ctx, v1alpha1.HostPending, v1alpha1.ReasonQueued, fmt.Sprintf("waiting for other installs to finish (--max-installs is %d)", p.c.MaxInstalls))
	}
	defer p.c.installs.give()
	// Someone else may have taken the machine while it waited for its turn.
	if err := p.probeHost(ctx, s); err != nil || plan.Next(p.facts).Do != plan.Install {
		return err
	}
	p.changing()
	if prof.Digest() != p.facts.LeaveRevision() { // The baseline is of the new profile's units.
		survey, err := p.surveyOwn(ctx, prof.Declaration())
		if err != nil {
			return err
		}
		p.facts.Probe.Survey = survey
	}
	if err := p.begin(ctx, s); err != nil {
		return err
	}

	started := time.Now()
	providerID, left, err := p.runInstall(ctx, prof, given)
	mustReboot := errors.Is(err, profile.ErrReboot)
	if mustReboot && p.facts.Host.Status.InstallReboots >= runtime.MaxInstallReboots {
		mustReboot, err = false, fmt.Errorf("the install of %s still asks for a reboot after %d reboots; run kpssh host logs to see what it is waiting for", prof, runtime.MaxInstallReboots)
	} else if mustReboot {
		err = p.mark(ctx, p.facts.BareMarks())
	}
	p.ran(ctx, profile.Install, prof, started, err)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	observeDuration(profile.Install, started, err)
	if err != nil {
		return p.installFailed(ctx, prof, err)
	} else if mustReboot {
		return p.record(ctx, plan.InstallAwaitsReboot)
	}
	p.reportBreaches(ctx, left)
	return p.record(ctx, func(f plan.Facts, s *v1alpha1.SSHHostStatus) {
		plan.Installed(f, s, providerID, left.Survey)
		plan.Left(f, s, left)
	})
}

// runInstall marks the machine only when the profile first changes it, so a refusal leaves no trace.
func (p *pass) runInstall(ctx context.Context, prof *runtime.Profile, given profile.Context) (providerID string, left *plan.Departure, err error) {
	mark := sync.OnceValue(func() error { return p.mark(ctx, p.facts.BareMarks()) })
	if err := p.session.machine.Install(ctx, prof, given, mark, p.options(ctx, prof)...); err != nil {
		return "", nil, err
	}
	if err := mark(); err != nil {
		return "", nil, err
	}
	if p.facts.Release.Identity == v1alpha1.IdentityReported {
		if providerID, err = p.reportedID(ctx, prof, given); err != nil {
			return "", nil, err
		}
	}
	if left, err = p.depart(ctx, prof); err != nil {
		return "", nil, err
	}
	return providerID, left, p.mark(ctx, p.facts.MarksOf(p.facts.Release.InstallKey, prof.String(), prof.Digest(), prof.Declaration().Units))
}

func (p *pass) installFailed(ctx context.Context, prof *runtime.Profile, cause error) error {
	before := p.facts.Probe.Survey
	untouched := p.leftUntouched(ctx, prof, cause, func(after runtime.Survey) bool { return plan.Baseline(after) == plan.Baseline(before) })
	// Its commands may have started an agent, which without a mark would be taken for someone else's.
	changed := !untouched && plan.SSHFailure(cause) == nil && p.mark(ctx, p.facts.BareMarks()) == nil
	return p.record(ctx, func(f plan.Facts, s *v1alpha1.SSHHostStatus) {
		plan.InstallFailed(f, s, plan.ReasonOf(cause, v1alpha1.ReasonInstallFailed), cause.Error())
		if untouched {
			plan.OwesNothing(s, before.Marks)
		} else if changed {
			s.InstallBaseline = ""
		}
	})
}

// leftUntouched reports whether a failed phase has left nothing for a leave to undo.
// A command may be a question or a change, so the machine is asked whether it is as it was.
func (p *pass) leftUntouched(ctx context.Context, prof *runtime.Profile, cause error, asItWas func(runtime.Survey) bool) bool {
	failure, ok := errors.AsType[*runtime.PhaseError](cause)
	if !ok || !failure.OnlyLooked || plan.SSHFailure(cause) != nil {
		return false
	} else if errors.Is(cause, runtime.ErrWrongMachine) {
		return true
	}
	survey, err := p.surveyOwn(ctx, prof.Declaration())
	return err == nil && asItWas(survey)
}

// reportedID asks the profile for the host's providerID, and sees that it can be one.
func (p *pass) reportedID(ctx context.Context, prof *runtime.Profile, given profile.Context) (string, error) {
	id, err := p.session.machine.ProviderID(ctx, prof, given, p.options(ctx, prof)...)
	if err != nil {
		return "", err
	}
	if id == "" {
		return "", fmt.Errorf("profile %s: provider_id returned nothing", prof)
	}
	if others := p.c.Hosts.Find(store.HostsByProviderID, id); len(others) > 0 {
		return "", fmt.Errorf("profile %s: provider_id returned %s, which SSHHost %s has already; was this machine cloned from it?", prof, id, others[0].Name)
	}
	return id, nil
}

// askProviderID finds the ID of a restored install again. A host that cannot tell it is installed anew.
func (p *pass) askProviderID(ctx context.Context, _ plan.Step) error {
	prof, err := p.c.Revisions.Open(ctx, p.facts.Release.Revision)
	if err != nil {
		return err
	}
	given, err := p.profileContext(ctx, prof)
	if err != nil {
		return err
	}
	p.changing()
	id, err := p.reportedID(ctx, prof, given)
	if plan.SSHFailure(err) != nil || errors.Is(err, runtime.ErrWrongMachine) || ctx.Err() != nil {
		return err
	}
	return p.record(ctx, func(_ plan.Facts, s *v1alpha1.SSHHostStatus) {
		if s.ProviderID = id; err != nil {
			plan.VoidInstall(s)
		}
	})
}

// profileContext returns what a profile is told about this host when it has no claim.
func (p *pass) profileContext(ctx context.Context, prof *runtime.Profile) (profile.Context, error) {
	host := p.facts.Host
	if p.facts.Release == nil || prof == nil {
		return profile.Context{}, pool.Problemf(v1alpha1.ReasonNodeClassNotReady, "the node class has no accepted profile")
	}
	given, err := p.c.Contexts.Context(ctx, prof, p.facts.Release.JoinSettings)
	given.Node.Name, given.Node.Address = pool.NodeName(host), cmp.Or(host.Spec.NodeAddress, host.Status.ObservedAddress)
	return given, err
}
