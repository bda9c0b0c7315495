package host

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	nodeutil "sigs.k8s.io/karpenter/pkg/utils/node"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/release"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// phaseRestart stands beside the phases of a profile in the history.
const phaseRestart profile.Phase = "restart"

func (p *pass) gatherZoneNodes(ctx context.Context) error {
	if !p.facts.NeedsRepair() {
		return nil
	}
	_, zone := pool.TypeAndZone(p.facts.Host)
	var nodes corev1.NodeList
	inZone := client.MatchingLabels{v1alpha1.LabelManaged: "true", corev1.LabelTopologyZone: zone}
	if err := p.c.Client.List(ctx, &nodes, inZone, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing Nodes: %w", err)
	}
	p.facts.ZoneNodes = pool.ZoneHealth{Zone: zone, Hosts: len(nodes.Items)}
	for i := range nodes.Items {
		if nodeutil.GetCondition(&nodes.Items[i], corev1.NodeReady).Status != corev1.ConditionTrue {
			p.facts.ZoneNodes.Unreachable++
		}
	}
	return nil
}

// restartAgent is a repair's first step. If it fails, the next one follows all the same.
func (p *pass) restartAgent(ctx context.Context, s plan.Step) error {
	prof, err := p.open(ctx, p.facts.LeaveRevision())
	if err != nil {
		return err
	}
	if err := p.begin(ctx, s); err != nil {
		return err
	}
	err = release.ErrLost
	if prof != nil {
		err = p.onMachine(ctx, func(ctx context.Context, m Machine) error { return m.Restart(ctx, prof.Declaration().Units) })
	}
	p.note(ctx, phaseRestart, p.facts.Now, err)
	return ctx.Err()
}

func (p *pass) failNode(ctx context.Context, s plan.Step) error {
	if err := p.begin(ctx, s); err != nil {
		return err
	}
	p.warn(ctx, v1alpha1.ReasonNodeFailed, s.Message)
	return nil
}
