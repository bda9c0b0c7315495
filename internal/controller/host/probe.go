package host

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/release"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// surveyTimeout bounds each call to a machine other than a phase, which bounds itself.
const surveyTimeout = time.Minute

// briefTimeout is far below that of a dial, which a machine that has gone off does not refuse.
const briefTimeout = 2 * time.Second

// open returns the profile of a stored revision. If that is lost for good, the
// class's is the best that is left, and without a class the profile is nil.
func (p *pass) open(ctx context.Context, revision string) (prof *runtime.Profile, err error) {
	if revision != "" {
		prof, err = p.c.Revisions.Open(ctx, revision)
	}
	if errors.Is(err, release.ErrLost) && p.facts.Release != nil {
		prof, err = p.c.Revisions.Open(ctx, p.facts.Release.Revision)
	}
	if errors.Is(err, release.ErrLost) {
		return nil, nil
	}
	return prof, err
}

func (p *pass) probeHost(ctx context.Context, _ plan.Step) error {
	prof, err := p.open(ctx, p.facts.LeaveRevision())
	if err != nil {
		return err
	}
	looking := ctx
	if pool.Asleep(p.facts.Host) && p.facts.Host.Status.ClaimRef == nil { // A claim or a wake must not wait for a dial to time out.
		var done func()
		looking, done = p.c.sessions.interruptible(ctx, p.facts.Host.Name, "")
		defer done()
	}
	found := &plan.Probe{Err: p.keyless}
	if found.Err == nil {
		started := time.Now()
		if found = p.look(looking, prof); !pool.Asleep(p.facts.Host) {
			observeDuration(phaseProbe, started, found.Err)
		}
	}
	if looking.Err() != nil {
		return ctx.Err()
	}
	p.remember(found)
	if err := p.gatherRivals(ctx); err != nil {
		return err
	}
	return p.begin(ctx, plan.Step{})
}

// look surveys the machine. On an unclaimed one that is the host's own, it also runs the profile's checks.
func (p *pass) look(ctx context.Context, prof *runtime.Profile) *plan.Probe {
	var declaration profile.Declaration
	if prof != nil {
		declaration = prof.Declaration()
	}
	found := &plan.Probe{Units: declaration.Units, RevisionLost: prof == nil || prof.Digest() != p.facts.LeaveRevision()}
	found.Survey, found.Err = p.survey(ctx, declaration)
	found.Time = time.Now()
	f := p.facts
	if f.Probe = found; found.Err != nil || prof == nil || f.Host.Status.ClaimRef != nil || f.Stranger() != nil {
		return found
	}
	p.session.machine.Expect(f.Expected())
	found.Member, found.Err = p.session.machine.ZombieCheck(ctx, prof, p.mask(prof))
	if found.Err != nil || found.Member != "" || f.Release == nil || f.Release.InstallKey != f.Host.Status.InstallKey {
		return found
	}
	found.UnreachableAPI = p.reach(ctx)
	unfit := p.checkFitness(ctx)
	if lost := errors.Join(found.UnreachableAPI, unfit); plan.SSHFailure(lost) != nil {
		found.Err = plan.SSHFailure(lost)
	} else if failure, ok := errors.AsType[*runtime.PhaseError](unfit); ok {
		found.Unfit = fmt.Sprintf("%v (found by the fitness_check of %s)", failure.Err, failure.Profile)
	}
	return found
}

// checkFitness runs the check of the release that the host would join with.
// What keeps that from running is the class's fault to report.
func (p *pass) checkFitness(ctx context.Context) error {
	prof, err := p.c.Revisions.Open(ctx, p.facts.Release.Revision)
	if err != nil || !prof.Defines(profile.FitnessCheck) {
		return err
	}
	given, err := p.profileContext(ctx, prof)
	if err != nil {
		return err
	}
	return p.session.machine.FitnessCheck(ctx, prof, given)
}

func (p *pass) survey(ctx context.Context, declaration profile.Declaration) (runtime.Survey, error) {
	timeout := surveyTimeout
	if p.facts.ProbeBriefly() {
		timeout = briefTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return p.session.machine.Survey(ctx, declaration)
}

// reach checks, once for each endpoint, that an installed host can reach the API server.
func (p *pass) reach(ctx context.Context) error {
	wanted := p.facts.Release.Cluster
	if reached := p.session.reached; reached != nil && *reached == wanted {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	cluster, err := p.c.Cluster.Describe(ctx, wanted)
	if err != nil {
		return nil // That is the class's fault to report, and the next probe tries again.
	}
	if err := p.session.machine.Reach(ctx, cluster.Endpoint, cluster.CA); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	p.session.reached = &wanted
	return nil
}

// remember makes found the latest probe, and sets the time of the next.
func (p *pass) remember(found *plan.Probe) {
	s := p.session
	// A tenth of jitter keeps hosts that were probed together from staying together.
	// Probes start on the ticks of a coarse clock, since waking up costs as much as one of them.
	tick := p.c.ProbeInterval / 150
	interval := time.Until(time.Now().Add(p.c.ProbeInterval - rand.N(p.c.ProbeInterval/10+1)).Truncate(tick))
	if found.Silent() {
		interval = min(interval, time.Second<<min(s.misses, 16))
		s.misses++
		if s.probe.Silent() && plan.ReasonOf(s.probe.Err, "") == plan.ReasonOf(found.Err, "") {
			found.Err = s.probe.Err // Its text has ports in it, and would change the status each time.
		}
	} else {
		s.misses = 0
	}
	if found.LockedOut() && !pool.Asleep(p.facts.Host) {
		sshFailures.WithLabelValues(plan.ReasonOf(found.Err, "")).Inc()
	}
	if found.Err == nil {
		s.addresses = nil
		for _, ip := range found.Survey.Addresses {
			s.addresses = append(s.addresses, ip.String())
		}
	}
	if s.machine != nil {
		found.HostKey, found.JumpKeys, found.KnownHosts = s.machine.Fingerprint(), s.machine.JumpFingerprints(), s.knownHosts
	}
	found.Basis = p.facts.ProbeBasis()
	p.facts.Probe, p.facts.ProbeDue, p.facts.Settling = found, false, false
	s.probe, s.nextProbe, s.settling = found, time.Now().Add(min(interval, p.facts.ProbeWithin())), false
}

// changing discards the last probe, which a phase is about to outdate, and has
// the machine check for itself that it is the one that the step was chosen for.
func (p *pass) changing() {
	p.session.machine.Expect(p.facts.Expected())
	p.session.probe = nil
}
