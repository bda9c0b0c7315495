package host

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kpssh/karpenter-provider-ssh/internal/kube/runlog"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// options are those of every phase that changes the machine.
func (p *pass) options(ctx context.Context, prof *runtime.Profile) []runtime.Option {
	debug := log.FromContext(ctx).V(1)
	return []runtime.Option{p.mask(prof), runtime.WithLog(func(s runtime.Step) {
		at := fmt.Sprintf("%s:%d", s.File, s.Line)
		p.run.Add(runlog.Operation{At: at, Op: s.Op, Outcome: s.Outcome, Seconds: s.Took.Seconds()})
		debug.Info("operation", "at", at, "op", s.Op, "outcome", s.Outcome, "took", s.Took)
	})}
}

// mask hides the class's secrets also from phases that are not told them.
func (p *pass) mask(prof *runtime.Profile) runtime.Option {
	return runtime.WithMask(p.secretsOf(prof)...)
}

// secretsOf leaves out the keys of the join Secret that prof does not declare, which may be as plain as a region.
func (p *pass) secretsOf(prof *runtime.Profile) (secrets []string) {
	for name := range prof.Declaration().Secrets {
		secrets = append(secrets, string(p.joinSecret[name]))
	}
	return secrets
}

// ran notes how the pass's run ended.
func (p *pass) ran(ctx context.Context, phase profile.Phase, prof *runtime.Profile, started time.Time, err error) {
	p.run.Phase, p.run.Profile, p.run.Revision = phase, prof.String(), prof.Digest()
	p.run.Started, p.run.Seconds = started.UTC(), time.Since(started).Seconds()
	if err != nil {
		p.run.Error = pool.Clip(err.Error())
	}
	p.note(ctx, phase, started, err)
}

// keepRun stores the pass's run, if it had one. Nothing depends on that, so it
// comes after the status is written, and is not tried again.
func (p *pass) keepRun(ctx context.Context) {
	if p.run.Phase == "" {
		return
	}
	if err := runlog.Save(p.writing(ctx), p.c.Client, p.facts.Host, p.run); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "could not save a run for kpssh host logs")
	}
}
