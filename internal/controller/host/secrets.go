package host

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// A SecretKeeper holds an SSH Secret, by a finalizer, while a host that is joined
// or owes a leave needs it. Deleting it then would strand every such Node.
type SecretKeeper struct {
	Client client.Client
	Hosts  *store.Hosts
	Events record.EventRecorder
}

// Register has the manager run the controller.
func (k SecretKeeper) Register(_ context.Context, m manager.Manager) error {
	secretsOf := func(_ context.Context, host client.Object) (requests []reconcile.Request) {
		for _, name := range pool.SecretNames(host.(*v1alpha1.SSHHost)) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: host.GetNamespace(), Name: name}})
		}
		return requests
	}
	needs := func(host *v1alpha1.SSHHost) []any { return []any{host.Generation, pool.NeedsAccess(host)} }
	return builder.ControllerManagedBy(m).
		Named("secret.keeper").
		For(&corev1.Secret{}).
		Watches(&v1alpha1.SSHHost{}, handler.EnqueueRequestsFromMapFunc(secretsOf), builder.WithPredicates(changed(needs))).
		Complete(reconcile.AsReconciler(k.Client, k))
}

// Reconcile sets or lifts the finalizer of one Secret.
func (k SecretKeeper) Reconcile(ctx context.Context, secret *corev1.Secret) (reconcile.Result, error) {
	users := k.Hosts.Find(store.HostsByNeededSecret, secret.Name)
	change := controllerutil.AddFinalizer
	if len(users) == 0 {
		change = controllerutil.RemoveFinalizer
	} else if secret.DeletionTimestamp != nil {
		k.Events.Eventf(secret, corev1.EventTypeWarning, v1alpha1.ReasonSecretInUse,
			"the Secret is not deleted until the hosts that need it, such as %s, have left the cluster; to change a key, edit the Secret in place", users[0].Name)
		return reconcile.Result{}, nil
	}
	patch := client.StrategicMergeFrom(secret.DeepCopy())
	if !change(secret, pool.Finalizer) {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(k.Client.Patch(ctx, secret, patch))
}
