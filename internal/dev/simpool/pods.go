package simpool

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	nodeutil "sigs.k8s.io/karpenter/pkg/utils/node"
)

// RunPods has each running kubelet report its pods as ready, and end those that are deleted. Nothing runs in them.
// As a real one does, it also corrects its Node every ten seconds if someone has marked that as not Ready.
func (p *Pool) RunPods() {
	go wait.UntilWithContext(p.tb.Context(), p.reportReady, 10*time.Second)
	go wait.UntilWithContext(p.tb.Context(), func(ctx context.Context) {
		var pods corev1.PodList
		_ = p.Cache.List(ctx, &pods) // As in a kubelet, whatever fails is tried again.
		for i := range pods.Items {
			if _, runs := p.kubelets.Load(pods.Items[i].Spec.NodeName); runs {
				_ = p.syncPod(ctx, pods.Items[i].DeepCopy())
			}
		}
	}, 250*time.Millisecond)
}

func (p *Pool) reportReady(ctx context.Context) {
	var nodes corev1.NodeList
	_ = p.Cache.List(ctx, &nodes)
	for _, node := range nodes.Items {
		if _, runs := p.kubelets.Load(node.Name); runs && nodeutil.GetCondition(&node, corev1.NodeReady).Status != corev1.ConditionTrue {
			now := metav1.Now()
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: now, LastTransitionTime: now}}
			_ = p.Admin.Status().Update(ctx, node.DeepCopy())
		}
	}
}

func (p *Pool) syncPod(ctx context.Context, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return p.Admin.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	} else if pod.Status.Phase != corev1.PodPending {
		return nil
	}
	now := metav1.Now()
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: now})
	return p.Admin.Status().Update(ctx, pod)
}
