// Package class reconciles SSHNodeClasses. It judges each edit, stores the
// revision of an accepted one, and rolls it out one host first.
package class

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/release"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/traffic"
	"github.com/kpssh/karpenter-provider-ssh/internal/kube/cluster"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// Controller reconciles SSHNodeClasses. It never opens SSH.
type Controller struct {
	Client    client.Client
	Events    record.EventRecorder
	Hosts     *store.Hosts
	Revisions *release.Store
	Contexts  release.Contexts
	Policy    Policy
	// SecondTry is how long after a canary's failure another may be tried.
	SecondTry time.Duration
	// HostLabels is published in each class's status.
	HostLabels []string

	verdicts  sync.Map     // class name → verdict
	fleetSize atomic.Int64 // at the last pass
}

// Register has the manager run the controller.
func (c *Controller) Register(_ context.Context, m manager.Manager) error {
	if err := m.Add(manager.RunnableFunc(c.collectRevisions)); err != nil {
		return err
	}
	changed := builder.WithPredicates(predicate.Funcs{UpdateFunc: notRecounted})
	return builder.ControllerManagedBy(m).
		Named("sshnodeclass").
		For(&store.Class{}, changed).
		Watches(&store.Class{}, c.everyClass(0), changed).   // One class's selector decides what is left for the others.
		Watches(&store.Class{}, c.everyClass(pausePerHost)). // A pass may have read the class from before the write of its counts.
		Watches(&v1alpha1.SSHHost{}, c.everyClass(pausePerHost)).
		Watches(&corev1.ConfigMap{}, c.everyClass(0)).
		Watches(&corev1.Secret{}, c.everyClass(0)).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
		Complete(c)
}

// notRecounted leaves out the write of a class's counts, which would have them counted again at once.
func notRecounted(e event.UpdateEvent) bool {
	before, after := *e.ObjectOld.(*store.Class), e.ObjectNew.(*store.Class)
	before.ResourceVersion, before.Status.Hosts = after.ResourceVersion, after.Status.Hosts
	return !equality.Semantic.DeepEqual(&before, after)
}

// A pass reads every host, and a write of its counts has Karpenter look at every NodeClaim.
// So the pause after a host's event grows with the fleet, and their cost in a second does not.
const (
	leastPause   = 200 * time.Millisecond
	pausePerHost = time.Millisecond
)

// everyClass queues all classes, after a pause that folds a burst of events into one pass.
func (c *Controller) everyClass(perHost time.Duration) handler.Funcs {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	add := func(ctx context.Context, q queue) {
		classes, err := store.ListClasses(ctx, c.Client)
		if err != nil {
			log.FromContext(ctx).Error(err, "cannot queue SSHNodeClasses")
		}
		pause := max(leastPause, perHost*time.Duration(c.fleetSize.Load()))
		for _, class := range classes.All() {
			q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Name: class.Name}}, pause)
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, _ event.CreateEvent, q queue) { add(ctx, q) },
		UpdateFunc: func(ctx context.Context, _ event.UpdateEvent, q queue) { add(ctx, q) },
		DeleteFunc: func(ctx context.Context, _ event.DeleteEvent, q queue) { add(ctx, q) },
	}
}

// Reconcile brings one class's status up to date.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	class := &store.Class{}
	err := c.Client.Get(ctx, request.NamespacedName, class)
	if err == nil {
		err = c.reconcile(ctx, class)
	}
	switch {
	case apierrors.IsNotFound(err):
		c.verdicts.Delete(request.Name)
		forgetMetrics(request.Name)
		return reconcile.Result{}, nil
	case err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil:
		return reconcile.Result{}, err
	case sinceAccepted(class) < 2*handover:
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	return reconcile.Result{RequeueAfter: cluster.Freshness}, nil
}

func (c *Controller) reconcile(ctx context.Context, class *store.Class) error {
	all := c.Hosts.All()
	c.fleetSize.Store(int64(len(all)))
	classes, err := store.ListClasses(ctx, c.Client)
	if err != nil {
		return err
	}
	hosts := slices.DeleteFunc(slices.Clone(all), func(host *v1alpha1.SSHHost) bool {
		owner := classes.Owner(host)
		return owner == nil || owner.UID != class.UID
	})
	if class.DeletionTimestamp == nil {
		if err := c.setFinalizer(ctx, class, controllerutil.AddFinalizer); err != nil {
			return err
		}
	} else if len(hosts) == 0 {
		return c.setFinalizer(ctx, class, controllerutil.RemoveFinalizer)
	}

	old := *class.Status.DeepCopy()
	class.Status.HostLabels = slices.Clone(c.HostLabels)
	r := report{class: class, hosts: hosts}
	if class.DeletionTimestamp != nil {
		r.deleting()
	} else if err := c.advance(ctx, &r, all); err != nil {
		return err
	}
	r.count()
	r.zones(pool.NewZones(all))
	if equality.Semantic.DeepEqual(old, class.Status) {
		return nil
	}
	if err := c.Client.Status().Update(traffic.Chore(ctx), class); err != nil {
		return fmt.Errorf("updating the status: %w", err)
	}
	for _, news := range r.news {
		c.Events.Event(class, news.kind, news.reason, news.message)
		log.FromContext(ctx).Info(news.message, "reason", news.reason)
	}
	return nil
}

// advance judges the spec, moves the roll-out on, and reports both.
func (c *Controller) advance(ctx context.Context, r *report, all []*v1alpha1.SSHHost) error {
	v, err := c.judge(ctx, r.class)
	if err != nil {
		return err
	}
	roller{&r.class.SSHNodeClass, r.hosts, time.Now(), c.SecondTry}.roll(v)

	// What serves was accepted once, but its Secret or the cluster may have changed since.
	unusable := v.problem
	if active := r.class.Status.Active; active != nil {
		unusable = nil
		if err := c.usable(ctx, active); errors.Is(err, release.ErrLost) {
			r.class.Status.Active, r.class.Status.Rollout, unusable = nil, nil, pool.Problemf(v1alpha1.ReasonRevisionLost, "%v", err)
			c.verdicts.Delete(r.class.Name)
		} else if err != nil && !errors.As(err, &unusable) {
			return err
		}
	}
	r.accepted(v)
	r.rolledOut()
	r.ready(unusable, all)
	return nil
}

func (c *Controller) usable(ctx context.Context, active *v1alpha1.Release) error {
	p, err := c.Revisions.Open(ctx, active.Revision)
	if err != nil {
		return err
	}
	_, err = c.Contexts.Context(ctx, p, active.JoinSettings)
	return err
}

func (c *Controller) setFinalizer(ctx context.Context, class *store.Class, change func(client.Object, string) bool) error {
	patch := client.MergeFromWithOptions(class.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if !change(class, pool.Finalizer) {
		return nil
	}
	return c.Client.Patch(ctx, class, patch)
}
