package host

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// begin writes what the probe found, what the step says and what it intends. It
// fails if the host has changed since the step was chosen, so an effect that
// follows it is fenced against claims.
func (p *pass) begin(ctx context.Context, s plan.Step) error {
	return p.beginWith(ctx, s, func(*v1alpha1.SSHHostStatus) {})
}

// beginWith is begin with an intent that only the effect knows.
func (p *pass) beginWith(ctx context.Context, s plan.Step, intend func(*v1alpha1.SSHHostStatus)) (err error) {
	before := p.facts.Host.Status
	p.facts.Host, err = p.c.Hosts.Swap(p.writing(ctx), p.facts.Host, func(host *v1alpha1.SSHHost) {
		plan.Begin(p.facts, s, host)
		intend(&host.Status)
	})
	if err != nil {
		return err
	}
	p.noteVerbs(ctx, before.Requests)
	if s.State != "" && (s.State != before.State || s.Reason != pool.ReadyReason(&before)) {
		p.announce(ctx, s)
	}
	// A host in use keeps its state, so nothing else would draw attention to this.
	if stranger := p.facts.Stranger(); stranger != nil && s.State == "" && before.ClaimRef != nil &&
		!meta.IsStatusConditionFalse(before.Conditions, v1alpha1.ConditionMachineVerified) {
		p.warn(ctx, stranger.Reason, stranger.Message)
	}
	return nil
}

func (p *pass) announce(ctx context.Context, s plan.Step) {
	kind := corev1.EventTypeNormal
	if s.State == v1alpha1.HostUnhealthy || slices.Contains([]string{
		v1alpha1.ReasonAgentOff, v1alpha1.ReasonRepairing, v1alpha1.ReasonRepairHeld, v1alpha1.ReasonUpkeepHalted, v1alpha1.ReasonBudgetIsZero,
	}, s.Reason) {
		kind = corev1.EventTypeWarning
	}
	p.c.Events.Event(p.facts.Host, kind, s.Reason, pool.Clip(s.Message))
	log.FromContext(ctx).Info("host is "+string(s.State), "reason", s.Reason, "detail", s.Message)
}

func (p *pass) warn(ctx context.Context, reason, message string) {
	p.c.Events.Event(p.facts.Host, corev1.EventTypeWarning, reason, pool.Clip(message))
	log.FromContext(ctx).Info(message, "reason", reason)
}

// holdUp says why a step cannot start, and ends the pass.
func (p *pass) holdUp(ctx context.Context, state v1alpha1.HostState, reason, message string) error {
	if err := p.begin(ctx, plan.Step{State: state, Reason: reason, Message: message}); err != nil {
		return err
	}
	return errHeldUp
}

// record writes the outcome of a step, whatever has happened to the object meanwhile.
func (p *pass) record(ctx context.Context, outcome func(plan.Facts, *v1alpha1.SSHHostStatus)) (err error) {
	p.facts.Now = time.Now()
	p.facts.Host, err = p.c.Hosts.Amend(p.writing(ctx), p.facts.Host, func(host *v1alpha1.SSHHost) { outcome(p.facts, &host.Status) })
	return err
}

// recordFailure records a failed phase under the reason that err carries, or else under fallback.
func (p *pass) recordFailure(ctx context.Context, phase profile.Phase, fallback string, err error) error {
	p.warn(ctx, fallback, err.Error())
	return p.record(ctx, func(f plan.Facts, s *v1alpha1.SSHHostStatus) {
		plan.Failed(f, s, phase, plan.ReasonOf(err, fallback), err.Error(), "")
	})
}
