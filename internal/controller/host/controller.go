// Package host reconciles SSHHosts, and is the only code that opens SSH to them.
//
// Each pass gathers facts, lets the pure function [plan.Next] choose one step, and
// takes it. A step that changes the machine first writes its intent to the
// host's status, under optimistic locking. That fences it against claims, and
// lets it be cut off at any point and taken again.
package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/budget"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/release"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/traffic"
	"github.com/kpssh/karpenter-provider-ssh/internal/kube/cluster"
	"github.com/kpssh/karpenter-provider-ssh/internal/kube/runlog"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
)

// Settings are the operator's choices.
type Settings struct {
	plan.Settings

	// MaxInstalls and MaxJoins bound how many run at once. Probes and leaves never wait for them.
	MaxInstalls, MaxJoins int
	// WakeInterval is the least time between two power-ons in a zone.
	WakeInterval time.Duration
	// RequireKnownHosts forbids trusting a host key on first use.
	RequireKnownHosts bool
}

// Controller reconciles SSHHosts.
type Controller struct {
	Settings

	Client    client.Client
	Live      client.Reader
	Events    record.EventRecorder
	Hosts     *store.Hosts
	Revisions *release.Store
	Contexts  release.Contexts
	Cluster   *cluster.Cluster
	Budget    *budget.Budget
	// Connect returns the machine behind a target, as [SSH] does.
	Connect func(runtime.Target) Machine

	sessions                  sessions
	arrivals, installs, joins *slots
	zones                     census[pool.Zones]
	census                    powerCensus
	stagger                   stagger
	secretVersions            secretVersions
	// untainted holds the UIDs of the Nodes that appeared without Karpenter's taint.
	untainted sync.Map
}

// A pass is one step in one host's life.
type pass struct {
	c       *Controller
	facts   plan.Facts
	session *session
	// keyless is why the session has no machine.
	keyless     error
	joinSecret  map[string][]byte
	powerSecret *corev1.Secret
	// run is what the step did to the machine.
	run runlog.Run
	// cause is why the step is taken, and entries what it adds to the host's history.
	cause   string
	entries []runlog.Entry
	// lostSSH says that one of those ended in a failure of SSH.
	lostSSH bool
	// chore says that the step's writes yield to other requests. Its reads do not, as some are made under locks.
	chore bool
}

// writing returns the context for a write of the host's status or records.
func (p *pass) writing(ctx context.Context) context.Context {
	if p.chore {
		return traffic.Chore(ctx)
	}
	return ctx
}

// Reconcile takes a host's next step.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	after, err := c.reconcile(ctx, request.Name)
	for _, line := range []*slots{c.arrivals, c.installs, c.joins} {
		line.passed(request.Name)
	}
	switch {
	case ctx.Err() != nil:
		return reconcile.Result{}, nil //nolint:nilerr // The next leader repeats a step that shutdown cut off.
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return reconcile.Result{RequeueAfter: time.Second}, nil // The cache is behind, and its event comes sooner.
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

func (c *Controller) reconcile(ctx context.Context, name string) (again time.Duration, err error) {
	host, err := c.Hosts.Get(name)
	if apierrors.IsNotFound(err) {
		c.sessions.drop(name)
		return c.tendOrphans(ctx, name)
	} else if err != nil {
		return 0, err
	}
	p := &pass{c: c, facts: plan.Facts{Host: host}, session: c.sessions.of(host, c.ProbeInterval)}
	if host.DeletionTimestamp == nil && !controllerutil.ContainsFinalizer(host, pool.Finalizer) {
		return p.admit(ctx)
	}
	if err := p.gather(ctx); err != nil {
		return 0, err
	}

	s, probedBefore := plan.Next(p.facts), p.facts.Probe != nil
	switch err := p.take(ctx, s); {
	case errors.Is(err, errHeldUp):
		return p.patience(s.Do), nil
	case err != nil:
		return 0, err
	case (s.Do == plan.ProbeHost || s.Do == plan.ReadPower) && probedBefore && p.facts.Host == host && p.restsOn(ctx):
		return p.session.untilProbe(), nil
	case s.Do == plan.ProbeHost || s.Do == plan.RenewMarks || s.Do == plan.ReadPower:
		return time.Nanosecond, nil
	case s.Do != plan.Wait:
		return time.Second, nil // The step's own change brings an event sooner.
	case s.Until.IsZero():
		return p.session.untilProbe(), nil
	}
	return min(p.session.untilProbe(), max(time.Until(s.Until), time.Millisecond)), nil
}

// restsOn reports whether a probe or reading that changed nothing leaves the host waiting as it was,
// which spares it another pass. What has changed in the cluster meanwhile brings one of its own.
func (p *pass) restsOn(ctx context.Context) bool {
	f := &p.facts
	f.Now, f.Pods, f.Daemons = time.Now(), nil, nil
	if p.gatherFromProbe(ctx) != nil {
		return false
	}
	s, status := plan.Next(*f), &f.Host.Status
	return s == plan.Step{Do: plan.Wait, State: status.State, Reason: pool.ReadyReason(status), Message: pool.ReadyMessage(status)}
}

// errHeldUp means that a step could not start, and has said why in the status.
var errHeldUp = errors.New("held up")

// patience is how long a step that is held up may rely on being woken.
func (p *pass) patience(a plan.Action) time.Duration {
	switch a {
	case plan.Install:
		return p.session.untilProbe()
	case plan.Join: // No probe comes before a join, however overdue.
		return min(p.c.ProbeInterval, 5*time.Second)
	default:
		return min(p.c.ProbeInterval, p.session.untilProbe(), 2*time.Second)
	}
}

// effects has the steps that do more than change the status.
var effects = map[plan.Action]func(*pass, context.Context, plan.Step) error{
	plan.ProbeHost:     (*pass).probeHost,
	plan.RestoreClaim:  (*pass).restoreClaim,
	plan.RecordOnClaim: (*pass).recordOnClaim,
	plan.Relabel:       (*pass).relabel,
	plan.RenewMarks:    (*pass).renewMarks,
	plan.AskProviderID: (*pass).askProviderID,
	plan.AcceptMachine: (*pass).acceptMachine,
	plan.Install:       (*pass).install,
	plan.Uninstall:     (*pass).uninstall,
	plan.Join:          (*pass).join,
	plan.RevokeToken:   (*pass).revokeToken,
	plan.FailJoin:      (*pass).failJoin,
	plan.Leave:         (*pass).leave,
	plan.GiveUp:        (*pass).giveUp,
	plan.DropClaim:     (*pass).dropClaim,
	plan.Unclaim:       (*pass).unclaim,
	plan.HoldNode:      (*pass).holdNode,
	plan.DrainNode:     (*pass).drainNode,
	plan.RemoveNode:    (*pass).removeNode,
	plan.Drain:         (*pass).drain,
	plan.TakeOver:      (*pass).takeOver,
	plan.StandDown:     (*pass).standDown,
	plan.OpenNode:      (*pass).openNode,
	plan.Vacate:        (*pass).vacate,
	plan.BeginUpkeep:   (*pass).beginUpkeep,
	plan.EndUpkeep:     (*pass).endUpkeep,
	plan.RefuseUpkeep:  (*pass).refuseUpkeep,
	plan.Patch:         (*pass).patch,
	plan.Reboot:        (*pass).reboot,
	plan.EndReboot:     (*pass).endReboot,
	plan.FailReboot:    (*pass).endReboot,
	plan.RestartAgent:  (*pass).restartAgent,
	plan.FailNode:      (*pass).failNode,
	plan.ReadPower:     (*pass).readPower,
	plan.Sleep:         (*pass).sleep,
	plan.ForceOff:      (*pass).forceOff,
	plan.Wake:          (*pass).wake,
	plan.MarkOn:        (*pass).endTransition,
	plan.FailPower:     (*pass).failPower,
	plan.DropRequest:   (*pass).dropPowerRequest,
	plan.LetGo:         (*pass).letGo,
}

func (p *pass) take(ctx context.Context, s plan.Step) error {
	p.cause, p.chore = s.Message, p.facts.IsChore(s)
	defer p.keepHistory(ctx)
	defer p.keepRun(ctx)
	effect, ok := effects[s.Do]
	if !ok {
		effect = (*pass).begin
	}
	if err := effect(p, ctx, s); err != nil {
		return fmt.Errorf("%s: %w", s.Do, err)
	}
	return nil
}
