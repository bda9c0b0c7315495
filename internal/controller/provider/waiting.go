package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	podutil "sigs.k8s.io/karpenter/pkg/utils/pod"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/kube/volumes"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// WaitingPods tells a pending pod why the host that it is bound to cannot come.
// Where a NodePool's limits or taints are the reason, Karpenter says so itself.
type WaitingPods struct {
	Cache  client.Reader
	Hosts  *store.Hosts
	Events record.EventRecorder
	// Interval is the time between two looks at a pod.
	Interval time.Duration
}

func mayWait(pod *corev1.Pod) bool { return podutil.IsProvisionable(pod) && store.MayNameHosts(pod) }

// Register has the manager run the controller.
func (w WaitingPods) Register(_ context.Context, m manager.Manager) error {
	return builder.ControllerManagedBy(m).
		Named("pod.waiting").
		For(&corev1.Pod{}, builder.WithPredicates(predicate.NewPredicateFuncs(func(o client.Object) bool { return mayWait(o.(*corev1.Pod)) }))).
		Complete(reconcile.AsReconciler(m.GetClient(), w))
}

// Reconcile warns the pod if none of its hosts is on offer or on its way.
func (w WaitingPods) Reconcile(ctx context.Context, pod *corev1.Pod) (reconcile.Result, error) {
	if !mayWait(pod) {
		return reconcile.Result{}, nil
	}
	selectors, err := volumes.Selectors(ctx, w.Cache, pod)
	if err != nil && !apierrors.IsNotFound(err) {
		return reconcile.Result{}, err
	}
	obstacles, err := w.obstacles(ctx, selectors.BoundTo())
	if err != nil {
		return reconcile.Result{}, err
	}
	if len(obstacles) > 0 {
		w.Events.Event(pod, corev1.EventTypeWarning, v1alpha1.ReasonHostUnavailable, pool.Clip("the pod's host cannot join: "+strings.Join(obstacles, "; ")))
	}
	return reconcile.Result{RequeueAfter: w.Interval}, nil
}

// obstacles says what keeps each of the hosts out, or returns nil if one of them can come or is there.
func (w WaitingPods) obstacles(ctx context.Context, hostnames sets.Set[string]) (all []string, err error) {
	classes, err := store.ListClasses(ctx, w.Cache)
	if err != nil {
		return nil, err
	}
	for _, hostname := range sets.List(hostnames) {
		hosts := w.Hosts.Find(store.HostsByHostname, hostname)
		if len(hosts) == 0 {
			var nodes corev1.NodeList
			if err := w.Cache.List(ctx, &nodes, client.MatchingLabels{corev1.LabelHostname: hostname}, client.UnsafeDisableDeepCopy); err != nil || len(nodes.Items) > 0 {
				return nil, err
			}
			all = append(all, "no SSHHost or Node has the hostname "+hostname)
		}
		for _, host := range hosts {
			nodePools, err := store.NodePoolsOf(ctx, w.Cache, host.Status.NodeClass)
			why := pool.WhyNotComing(classes.Named(host.Status.NodeClass), host)
			if why == "" && len(nodePools) == 0 {
				why = fmt.Sprintf("SSHHost %s is in SSHNodeClass %s, which no NodePool uses", host.Name, host.Status.NodeClass)
			}
			if why == "" || err != nil {
				return nil, err
			}
			all = append(all, why)
		}
	}
	return all, nil
}
