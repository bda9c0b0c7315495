package host

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// tendOrphans looks after the Nodes of an SSHHost that was removed by force.
// Nothing can make their kubelets leave, so each Node is held, with a warning,
// until the SSHHost is back or the kubelet has fallen silent.
func (c *Controller) tendOrphans(ctx context.Context, host string) (again time.Duration, err error) {
	for _, node := range c.Hosts.Nodes().Naming(host) {
		if pool.IsRemoved(node) {
			continue
		}
		again = c.ProbeInterval
		c.Events.Eventf(node, corev1.EventTypeWarning, v1alpha1.ReasonNodeOrphaned,
			"SSHHost %s was deleted, so the controller cannot run leave on this node; create the SSHHost again", host)
		lease, err := c.leaseOf(ctx, node)
		if err == nil && node.DeletionTimestamp != nil && lease.Expired(time.Now()) {
			log.FromContext(ctx).Info("removing the finalizer of an unresponsive Node that has no SSHHost; its kubelet may still be enabled", "Node", node.Name)
			err = c.releaseNode(ctx, node)
		}
		if err != nil {
			return 0, err
		}
	}
	return again, nil
}
