// Package controller wires Karpenter's controllers and the provider's into one
// manager. It stands in for Karpenter's operator package, which panics on a
// taken port or a missing CRD, and would cache every Secret of the cluster.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/pprof"
	"os"
	"runtime/debug"

	"github.com/awslabs/operatorpkg/serrors"
	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	clientconfig "sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	providermetrics "sigs.k8s.io/karpenter/pkg/cloudprovider/metrics"
	"sigs.k8s.io/karpenter/pkg/cloudprovider/overlay"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/logging"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/budget"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/class"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/headroom"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/metrics"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/node"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/provider"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/release"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/traffic"
	"github.com/kpssh/karpenter-provider-ssh/internal/kube/cluster"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// Main runs the controller as a process does: it takes over the global loggers,
// finds its cluster through KUBECONFIG or its pod, and reaches hosts over SSH.
func Main(ctx context.Context, args []string, help io.Writer) error {
	o, err := ParseOptions(args, help)
	if err != nil {
		return err
	}
	zap, err := logging.DefaultZapConfig(o.core.ToContext(ctx), "controller").Build()
	if err != nil {
		return fmt.Errorf("opening the log: %w", err)
	}
	logger := serrors.NewLogger(zapr.NewLogger(zap))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	if o.core.MemoryLimit > 0 {
		debug.SetMemoryLimit(o.core.MemoryLimit / 10 * 9)
	}
	o.paceCollector = os.Getenv("GOGC") == ""
	api, err := clientconfig.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster: set KUBECONFIG, or run in a pod: %w", err)
	}
	return Run(log.IntoContext(ctx, logger), o, api, host.SSH)
}

// Run runs the controller until ctx ends, logging to ctx's logger.
func Run(ctx context.Context, o *Options, api *rest.Config, connect func(runtime.Target) host.Machine) error {
	if err := run(ctx, o, api, connect); err != nil && (ctx.Err() == nil || !errors.Is(err, ctx.Err())) {
		return err
	}
	return nil
}

func run(ctx context.Context, o *Options, api *rest.Config, connect func(runtime.Target) host.Machine) error {
	ctx = o.core.ToContext(ctx)
	api = rest.AddUserAgent(rest.CopyConfig(api), pool.Controller)
	// Each client gets its own limiter, so a burst of work does not throttle the lease's renewal.
	api.QPS, api.Burst = float32(o.core.KubeClientQPS), o.core.KubeClientBurst
	ungated := rest.CopyConfig(api) // for events, which are sent one at a time
	gate := traffic.NewGate("/namespaces/" + o.core.LeaderElectionNamespace + "/leases")
	api.Wrap(gate.Wrap)
	if o.paceCollector {
		go paceCollector(ctx, gate.InBurst)
	}
	clientset, err := kubernetes.NewForConfig(api)
	if err != nil {
		return fmt.Errorf("reading the cluster's configuration: %w", err)
	}
	if err := o.checkPorts(); err != nil {
		return err
	}
	if err := checkVersion(ctx, clientset.Discovery()); err != nil {
		return err
	}
	if err := o.checkCRDs(clientset.Discovery()); err != nil {
		return err
	}
	if err := checkSchemas(ctx, api); err != nil {
		return err
	}
	self, err := cluster.New(ctx, clientset)
	if err != nil {
		return err
	}
	var stores store.Cache
	m, err := o.newManager(ctx, api, &stores)
	if err != nil {
		return fmt.Errorf("setting up: %w", err)
	}

	cached, live := m.GetClient(), m.GetAPIReader()
	recorder, karpenterEvents := byType{newRecorder(ctx, ungated), newRecorder(ctx, ungated)}, events.NewRecorder(newRecorder(ctx, ungated))
	hosts := store.NewHosts(stores, cached, live, o.namespace)
	contexts := release.Contexts{Cache: cached, Namespace: o.namespace, Cluster: self}
	revisions := release.NewStore(cached, live, o.namespace)
	defer revisions.Close()
	classController := &class.Controller{
		Client: cached, Events: recorder, Hosts: hosts, Revisions: revisions, Contexts: contexts, Policy: o.policy,
		SecondTry: 20 * o.hosts.ProbeInterval, HostLabels: o.hosts.HostLabels,
	}
	revisions.Recover = classController.FindSource
	settings := o.hosts
	settings.ClusterID = cmp.Or(settings.ClusterID, self.UID)
	hostController := &host.Controller{
		Settings: settings, Client: cached, Live: live, Events: recorder,
		Hosts: hosts, Revisions: revisions, Contexts: contexts, Cluster: self, Connect: connect,
		Budget: &budget.Budget{Client: cached, Live: live, Hosts: hosts, Events: karpenterEvents},
	}
	defer hostController.Close()

	overlays := nodeoverlay.NewInstanceTypeStore()
	plain := providermetrics.Decorate(provider.New(cached, live, hosts, settings.HostLabels...))
	overlaid := provider.WithOnePrice(overlay.Decorate(plain, cached, overlays))
	karpenterState := state.NewCluster(clock.RealClock{}, cached, overlaid)
	karpenterClient := headroom.PaceStatic(provider.WithPlacement(provider.WithNodeFinalizer(provider.WithLeanClaims(cached))), plain)
	karpenter := controllers.NewControllers(ctx, m, clock.RealClock{}, karpenterClient, karpenterEvents, overlaid, plain, karpenterState, overlays)
	metrics.IndexConditions(karpenter)
	for _, c := range append(karpenter,
		hostController,
		classController,
		budget.Surge{Client: cached, Live: live},
		host.SecretKeeper{Client: cached, Hosts: hosts, Events: recorder},
		provider.StaleClaims{Live: live, State: karpenterState},
		provider.WaitingPods{Cache: cached, Hosts: hosts, Events: recorder, Interval: settings.ProbeInterval},
		headroom.Buffers{Cache: cached, State: karpenterState, Karpenter: karpenter},
		&metrics.Reporter{Cache: cached, Hosts: hosts},
		node.Volumes{Client: cached},
		node.Taints{Client: cached},
	) {
		if err := c.Register(ctx, m); err != nil {
			return fmt.Errorf("setting up: %w", err)
		}
	}
	log.FromContext(ctx).Info("starting", "pool-namespace", o.namespace, "cluster", settings.ClusterID)
	return m.Start(ctx)
}

func (o *Options) newManager(ctx context.Context, api *rest.Config, stores *store.Cache) (manager.Manager, error) {
	inPool := cache.ByObject{Namespaces: map[string]cache.Config{o.namespace: {}}}
	server := metricsserver.Options{BindAddress: fmt.Sprintf(":%d", o.core.MetricsPort)}
	if o.core.EnableProfiling {
		server.ExtraHandlers = map[string]http.Handler{
			"/debug/pprof/":        http.HandlerFunc(pprof.Index),
			"/debug/pprof/profile": http.HandlerFunc(pprof.Profile),
			"/debug/pprof/trace":   http.HandlerFunc(pprof.Trace),
		}
	}
	m, err := manager.New(api, manager.Options{
		Logger:                        lazily(logging.IgnoreDebugEvents(logr.FromContextOrDiscard(ctx))),
		BaseContext:                   func() context.Context { return context.WithoutCancel(ctx) },
		MapperProvider:                newMapper,
		LeaderElection:                !o.core.DisableLeaderElection,
		LeaderElectionID:              o.core.LeaderElectionName,
		LeaderElectionNamespace:       o.core.LeaderElectionNamespace,
		LeaderElectionReleaseOnCancel: true,
		Metrics:                       server,
		HealthProbeBindAddress:        fmt.Sprintf(":%d", o.core.HealthProbePort),
		Cache: cache.Options{
			NewInformer:      stores.NewInformer,
			DefaultTransform: cache.TransformStripManagedFields(),
			ByObject:         map[client.Object]cache.ByObject{&v1alpha1.SSHHost{}: inPool, &corev1.Secret{}: inPool, &corev1.ConfigMap{}: inPool},
		},
		Controller: config.Controller{
			// In controller-runtime v0.23.1 that queue can deadlock on shutdown, which delays a new leader.
			UsePriorityQueue:   new(false),
			EnableWarmup:       new(!o.core.DisableLeaderElection && !o.core.DisableControllerWarmup),
			SkipNameValidation: new(true), // Names are otherwise unique for a process, in which Run could then run only once.
		},
	})
	if err != nil {
		return nil, err
	}
	return m, errors.Join(
		store.AddIndexes(ctx, m.GetFieldIndexer()),
		m.AddHealthzCheck("ping", healthz.Ping),
		m.AddReadyzCheck("caches", func(r *http.Request) error {
			if !m.GetCache().WaitForCacheSync(r.Context()) {
				return errors.New("the caches are not filled yet")
			}
			return nil
		}),
	)
}
