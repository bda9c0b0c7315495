package host

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	nodeutil "sigs.k8s.io/karpenter/pkg/utils/node"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/warmqueue"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// workers is how many hosts can be in a step at once. A step mostly waits on
// the network, so this is set far above the installs, joins and silent hosts
// that a large pool has at one time.
const workers = 2048

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Register has the manager run the controller.
func (c *Controller) Register(_ context.Context, m manager.Manager) error {
	return builder.ControllerManagedBy(m).
		Named("sshhost").
		For(&v1alpha1.SSHHost{}).
		Watches(&v1alpha1.SSHHost{}, handler.Funcs{UpdateFunc: c.hostChanged}).
		Watches(&store.Class{}, handler.EnqueueRequestsFromMapFunc(c.everyHost), builder.WithPredicates(changed(classMatters))).
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(c.hostsOfNode), builder.WithPredicates(c.noteUntainted(), changed(nodeMatters))).
		Watches(&karpv1.NodeClaim{}, handler.EnqueueRequestsFromMapFunc(c.hostsOfClaim)).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(c.hostsOfSecret), builder.WithPredicates(changed(secretMatters))).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			wake := func(name string) { q.Add(c.request(name)) }
			c.arrivals, c.installs, c.joins = newSlots(maxArrivals, wake), newSlots(c.MaxInstalls, wake), newSlots(c.MaxJoins, wake)
			return nil
		})).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			NewQueue:                warmqueue.New,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, c.ProbeInterval),
		}).
		Complete(c)
}

// Close ends every connection.
func (c *Controller) Close() { c.sessions.dropAll() }

func (c *Controller) request(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: c.Hosts.Namespace(), Name: name}}
}

// hostChanged cuts short a step that the change has outdated, and tells the hosts whose power depends on this one.
func (c *Controller) hostChanged(_ context.Context, e event.UpdateEvent, q queue) {
	host := e.ObjectNew.(*v1alpha1.SSHHost)
	if ref := host.Status.ClaimRef; ref != nil && host.Status.State == v1alpha1.HostLeaving {
		c.sessions.interrupt(host.Name, ref.UID)
	} else if ref != nil || pool.Asks(host, v1alpha1.AnnotationWake) {
		c.sessions.interrupt(host.Name, "")
	}
	if changed(peerMatters).Update(e) {
		c.census.changed(func() {
			for _, request := range c.find(store.HostsByMaySleep, "true") {
				q.Add(request)
			}
		})
	}
}

func (c *Controller) everyHost(_ context.Context, _ client.Object) []reconcile.Request {
	return c.requests(c.Hosts.All())
}

func (c *Controller) hostsOfNode(_ context.Context, object client.Object) []reconcile.Request {
	node := object.(*corev1.Node)
	requests := slices.Concat(
		c.find(store.HostsByNodeName, node.Name),
		c.find(store.HostsByProviderID, node.Spec.ProviderID),
		c.find(store.HostsByMachineID, node.Status.NodeInfo.MachineID),
	)
	if name := pool.HostNamedBy(node); name != "" {
		requests = append(requests, c.request(name))
	}
	return requests
}

func (c *Controller) hostsOfClaim(_ context.Context, claim client.Object) []reconcile.Request {
	requests := c.find(store.HostsByClaim, string(claim.GetUID()))
	if name := claim.GetAnnotations()[v1alpha1.AnnotationHost]; name != "" {
		requests = append(requests, c.request(name))
	}
	return requests
}

func (c *Controller) hostsOfSecret(ctx context.Context, secret client.Object) []reconcile.Request {
	requests := c.find(store.HostsBySecret, secret.GetName())
	classes, err := store.ListClasses(ctx, c.Client)
	if err != nil {
		log.FromContext(ctx).Error(err, "cannot queue hosts; they are reconciled at their next probe")
		return requests
	}
	for _, class := range classes.All() {
		if active := class.Status.Active; active != nil && active.JoinSecretRef != nil && active.JoinSecretRef.Name == secret.GetName() {
			requests = append(requests, c.find(store.HostsByClass, class.Name)...)
		}
	}
	return requests
}

func (c *Controller) find(index store.HostIndex, key string) []reconcile.Request {
	return c.requests(c.Hosts.Find(index, key))
}

func (c *Controller) requests(hosts []*v1alpha1.SSHHost) []reconcile.Request {
	requests := make([]reconcile.Request, len(hosts))
	for i, host := range hosts {
		requests[i] = c.request(host.Name)
	}
	return requests
}

// noteUntainted sees each Node as it registered. Karpenter soon makes one without its taint look like any other.
func (c *Controller) noteUntainted() predicate.Funcs {
	return predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool {
			if plan.IsUntainted(e.Object.(*corev1.Node)) {
				c.untainted.Store(e.Object.GetUID(), nil)
			}
			return true
		},
		DeleteFunc: func(e event.DeleteEvent) bool {
			c.untainted.Delete(e.Object.GetUID())
			return true
		},
	}
}

// changed passes an update only if it changes what matters returns.
func changed[T client.Object](matters func(T) []any) predicate.Funcs {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return !equality.Semantic.DeepEqual(matters(e.ObjectOld.(T)), matters(e.ObjectNew.(T)))
	}}
}

// classMatters leaves out the counts, which change with every host.
func classMatters(c *store.Class) []any {
	return []any{c.UID, c.Generation, c.DeletionTimestamp, c.Status.Active, c.Status.Rollout}
}

// nodeMatters leaves out heartbeats.
func nodeMatters(n *corev1.Node) []any {
	ready := nodeutil.GetCondition(n, corev1.NodeReady).Status
	return []any{n.UID, n.Labels, n.Annotations, n.Finalizers, n.DeletionTimestamp, n.Spec, n.Status.Addresses, n.Status.NodeInfo, n.Status.Allocatable, ready}
}

func secretMatters(s *corev1.Secret) []any { return []any{s.UID, s.Data} }
