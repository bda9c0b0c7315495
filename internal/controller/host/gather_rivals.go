package host

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// gatherRivals finds what else has a hold on an unclaimed host's machine, name or Node.
func (p *pass) gatherRivals(ctx context.Context) error {
	f := &p.facts
	if f.Host.Status.ClaimRef != nil {
		return nil
	}
	boot, names := f.Rivals()
	rivals, namesakes := p.c.Hosts.Find(store.HostsByBoot, boot), p.c.Hosts.Find(store.HostsByNodeName, pool.NodeName(f.Host))
	for _, name := range names {
		other, err := p.rivalNamed(ctx, name)
		if err != nil {
			return err
		} else if other != nil {
			rivals = append(rivals, other)
		}
	}
	if f.Twin = f.TwinAmong(append(rivals, namesakes...)); f.Node == nil {
		return nil
	}
	return p.gatherNodeOwner(ctx)
}

// rivalNamed returns an SSHHost, or nil. One that was deleted by force keeps its machine for as long as its NodeClaim lasts.
func (p *pass) rivalNamed(ctx context.Context, name string) (*v1alpha1.SSHHost, error) {
	host, err := p.c.Hosts.Get(name)
	if !apierrors.IsNotFound(err) {
		return host, err
	}
	claims, err := store.ClaimsNaming(ctx, p.c.Client, name)
	if len(claims) == 0 {
		return nil, err
	}
	return &v1alpha1.SSHHost{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil
}
