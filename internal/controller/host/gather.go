package host

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// gather fills in the pass's facts. For a host at rest it reads only the cache.
func (p *pass) gather(ctx context.Context) error {
	p.facts.Now, p.facts.Settings = time.Now(), p.c.Settings.Settings
	return gatherAll(ctx, p.gatherClass, p.gatherTarget, p.gatherClaim, p.gatherNode, p.gatherFromProbe)
}

// gatherFromProbe fills in the facts that depend on the last probe, but for the Node, which its addresses can lead to.
func (p *pass) gatherFromProbe(ctx context.Context) error {
	return gatherAll(ctx, p.gatherProbe, p.gatherPower, p.gatherLease, p.gatherZone, p.gatherZoneNodes, p.gatherRivals, p.gatherWorkload)
}

func gatherAll(ctx context.Context, parts ...func(context.Context) error) error {
	for _, part := range parts {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) gatherClass(ctx context.Context) error {
	f := &p.facts
	classes, err := store.ListClasses(ctx, p.c.Client)
	f.Class = classes.Owner(f.Host)
	f.Release, f.Window = pool.ReleaseFor(f.Class, f.Host), pool.Window(f.Class, f.Now)
	return err
}

func (p *pass) gatherClaim(ctx context.Context) (err error) {
	f, status := &p.facts, &p.facts.Host.Status
	if ref := status.ClaimRef; ref != nil && ref.Test == "" {
		claim, key := &karpv1.NodeClaim{}, client.ObjectKey{Name: ref.Name}
		err := p.c.Client.Get(ctx, key, claim, client.UnsafeDisableDeepCopy)
		if (apierrors.IsNotFound(err) || claim.UID != ref.UID) && status.State != v1alpha1.HostLeaving {
			claim = &karpv1.NodeClaim{} // A node must not be lost to a cache that is behind.
			err = p.c.Live.Get(ctx, key, claim)
		}
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading NodeClaim %s: %w", ref.Name, err)
		}
		if id := claim.Status.ProviderID; claim.UID == ref.UID && (id == "" || id == status.ProviderID) {
			f.Claim = claim
			return nil
		}
	}
	f.Claims, err = store.ClaimsNaming(ctx, p.c.Client, f.Host.Name)
	return err
}

func (p *pass) gatherProbe(context.Context) error {
	f, s := &p.facts, p.session
	if s.probe != nil && s.probe.Basis == f.ProbeBasis() {
		f.Probe = s.probe
	}
	due := !f.Now.Before(s.nextProbe)
	f.ProbeDue, f.Settling = due || f.Probe == nil, s.settling && !due
	return nil
}
