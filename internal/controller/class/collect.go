package class

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/release"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

const collectEvery = time.Minute

// collectRevisions deletes stored revisions that no class, host or NodeClaim refers to, until ctx ends.
func (c *Controller) collectRevisions(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case now := <-time.After(collectEvery):
			if err := c.collect(ctx, now.Add(-collectEvery)); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "cannot collect unused revisions")
			}
		}
	}
}

func (c *Controller) collect(ctx context.Context, idleSince time.Time) error {
	classes, err := store.ListClasses(ctx, c.Client)
	if err != nil {
		return err
	}
	hosts := c.Hosts.All()
	claims, err := store.ListClaims(ctx, c.Client)
	if err != nil {
		return err
	}
	return c.Revisions.Collect(ctx, referenced(classes.All(), hosts, claims), idleSince)
}

func referenced(classes []*v1alpha1.SSHNodeClass, hosts []*v1alpha1.SSHHost, claims []*karpv1.NodeClaim) sets.Set[string] {
	digests := sets.New[string]()
	for _, class := range classes {
		for _, r := range []*v1alpha1.Release{class.Status.Active, class.Status.Previous} {
			if r != nil {
				digests.Insert(r.Revision)
			}
		}
		if rollout := class.Status.Rollout; rollout != nil {
			digests.Insert(rollout.Release.Revision)
		}
	}
	for _, host := range hosts {
		digests.Insert(host.Status.Revision)
	}
	for _, claim := range claims {
		digests.Insert(pool.RecordIn(claim.Annotations).Revision)
	}
	return digests
}

// FindSource looks for a lost revision among the shipped profiles and the
// ConfigMaps. The digest may come from a host, so what has it must pass the checks again.
func (c *Controller) FindSource(ctx context.Context, digest string) (runtime.Source, error) {
	var configMaps corev1.ConfigMapList
	if err := c.Client.List(ctx, &configMaps, client.InNamespace(c.Hosts.Namespace()), client.UnsafeDisableDeepCopy); err != nil {
		return runtime.Source{}, fmt.Errorf("listing ConfigMaps: %w", err)
	}
	candidates := map[v1alpha1.ProfileReference]*corev1.ConfigMap{}
	for _, name := range runtime.Builtins() {
		candidates[v1alpha1.ProfileReference{Builtin: name}] = nil
	}
	for i, configMap := range configMaps.Items {
		candidates[v1alpha1.ProfileReference{ConfigMap: configMap.Name}] = &configMaps.Items[i]
	}
	for ref, configMap := range candidates {
		if source, err := c.source(ref, configMap); err == nil && source.Digest() == digest {
			if _, err := c.checkIfNew(ctx, source); err == nil {
				return source, nil
			}
		}
	}
	return runtime.Source{}, cmp.Or(ctx.Err(), release.ErrLost)
}
