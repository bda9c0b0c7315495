package host

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/traffic"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// maxArrivals is how many new hosts are given their finalizer at a time.
const maxArrivals = 2

// admit gives a new host its finalizer, in its turn. So thousands of new hosts are let
// in as fast as the API server takes their writes, and no faster. One with a claim goes ahead.
func (p *pass) admit(ctx context.Context) (again time.Duration, err error) {
	host := p.facts.Host
	claims, err := store.ClaimsNaming(ctx, p.c.Client, host.Name)
	if err != nil {
		return 0, err
	}
	if claims == nil && host.Status.ClaimRef == nil {
		if !p.c.arrivals.take(host.Name) {
			return p.c.ProbeInterval, nil
		}
		defer p.c.arrivals.give()
		ctx = traffic.Chore(ctx)
	}
	return time.Second, p.setFinalizer(ctx, controllerutil.AddFinalizer)
}

// letGo lets a deleted SSHHost disappear.
func (p *pass) letGo(ctx context.Context, _ plan.Step) error {
	if p.facts.Host.Status.LeaveOwed {
		p.warn(ctx, v1alpha1.ReasonForgotten, "the SSHHost is deleted although its leave is still pending; the machine may rejoin the cluster when it boots")
	}
	if pool.Asleep(p.facts.Host) {
		p.warn(ctx, v1alpha1.ReasonWakeFailed, "the SSHHost is deleted although its machine could not be woken; power the machine on by hand")
	}
	p.noteVerbs(ctx, p.facts.Host.Status.Requests)
	return p.setFinalizer(ctx, controllerutil.RemoveFinalizer)
}

func (p *pass) setFinalizer(ctx context.Context, change func(client.Object, string) bool) error {
	_, err := p.c.Hosts.Patch(ctx, p.facts.Host, func(host *v1alpha1.SSHHost) bool { return change(host, pool.Finalizer) })
	return err
}
