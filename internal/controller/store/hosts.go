package store

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// Hosts reads SSHHosts from the cache, overlaid with the writes that the
// cache has yet to see. So a host that was just claimed is never counted as
// free, and no step is decided on a status that this process has replaced.
//
// The hosts that it returns are shared, and must not be changed.
type Hosts struct {
	client    client.Client
	live      client.Reader
	namespace string
	nodes     toolscache.Indexer

	// mu keeps a reader from missing a write in both places, as it moves from one to the other.
	mu              sync.Mutex
	cached, written toolscache.Indexer
}

// NewHosts returns the hosts of the pool namespace. It must not be read before the cache is filled.
func NewHosts(cache Cache, writer client.Client, live client.Reader, namespace string) *Hosts {
	return &Hosts{client: writer, live: live, namespace: namespace, nodes: cache.Nodes, cached: cache.Hosts, written: NewHostIndexer()}
}

// Namespace returns the pool namespace.
func (hs *Hosts) Namespace() string { return hs.namespace }

// Nodes returns the finder for the cache's own Nodes, which must not be changed.
func (hs *Hosts) Nodes() pool.NodeFinder {
	return func(key string) []*corev1.Node { return nodesByKey.in(hs.nodes, key) }
}

// Get returns one host, or a NotFound error.
func (hs *Hosts) Get(name string) (*v1alpha1.SSHHost, error) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if host := hs.current(name); host != nil {
		return host, nil
	}
	return nil, apierrors.NewNotFound(v1alpha1.GroupVersion.WithResource("sshhosts").GroupResource(), name)
}

// current returns a host or nil, and drops a write that the cache has caught up with.
func (hs *Hosts) current(name string) *v1alpha1.SSHHost {
	host, write := hs.in(hs.cached, name), hs.in(hs.written, name)
	if write == nil {
		return host
	} else if host != nil && newer(write, host) {
		return write
	}
	_ = hs.written.Delete(write) // It fails only for what has no name.
	return host
}

func (hs *Hosts) in(store toolscache.Indexer, name string) *v1alpha1.SSHHost {
	item, _, _ := store.GetByKey(hs.namespace + "/" + name) // It never fails.
	host, _ := item.(*v1alpha1.SSHHost)
	return host
}

// All returns every host.
func (hs *Hosts) All() []*v1alpha1.SSHHost {
	return hs.list(func(store toolscache.Indexer) []*v1alpha1.SSHHost { return typed[*v1alpha1.SSHHost](store.List()) })
}

// Find returns the hosts that have key in an index.
func (hs *Hosts) Find(index HostIndex, key string) []*v1alpha1.SSHHost {
	return hs.list(func(store toolscache.Indexer) []*v1alpha1.SSHHost { return index.in(store, key) })
}

func (hs *Hosts) list(selected func(toolscache.Indexer) []*v1alpha1.SSHHost) (hosts []*v1alpha1.SSHHost) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	// The writes come first: one that is dropped now is in the cache when that is read.
	written := map[string]bool{}
	for _, write := range selected(hs.written) {
		if hs.current(write.Name) == write {
			hosts, written[write.Name] = append(hosts, write), true
		}
	}
	for _, host := range selected(hs.cached) {
		if write := hs.in(hs.written, host.Name); !written[host.Name] && (write == nil || !newer(write, host)) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// Swap changes a host's status, provided that nothing has changed the host
// since it was read. It writes nothing if change changes nothing.
func (hs *Hosts) Swap(ctx context.Context, host *v1alpha1.SSHHost, change func(*v1alpha1.SSHHost)) (*v1alpha1.SSHHost, error) {
	changed := host.DeepCopy()
	change(changed)
	if equality.Semantic.DeepEqual(host.Status, changed.Status) {
		return host, nil
	}
	if err := hs.client.Status().Update(ctx, changed); err != nil {
		return host, fmt.Errorf("updating the status of SSHHost %s: %w", host.Name, err)
	}
	hs.remember(changed)
	return changed, nil
}

// Patch changes a host's metadata, on the same terms as [Hosts.Swap]. Change reports whether it has changed anything.
func (hs *Hosts) Patch(ctx context.Context, host *v1alpha1.SSHHost, change func(*v1alpha1.SSHHost) bool) (*v1alpha1.SSHHost, error) {
	changed := host.DeepCopy()
	if !change(changed) {
		return host, nil
	}
	if err := hs.client.Patch(ctx, changed, client.MergeFromWithOptions(host, client.MergeFromWithOptimisticLock{})); err != nil {
		return host, fmt.Errorf("updating SSHHost %s: %w", host.Name, err)
	}
	hs.remember(changed)
	return changed, nil
}

func (hs *Hosts) remember(write *v1alpha1.SSHHost) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if old := hs.in(hs.written, write.Name); old == nil || newer(write, old) {
		_ = hs.written.Update(write) // It fails only for what has no name.
	}
}

// Amend changes a host's status, applying change to the current host if that
// has moved on. It is for recording what has already happened.
func (hs *Hosts) Amend(ctx context.Context, host *v1alpha1.SSHHost, change func(*v1alpha1.SSHHost)) (*v1alpha1.SSHHost, error) {
	current, stale := host, false
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if stale {
			current = &v1alpha1.SSHHost{}
			if err := hs.live.Get(ctx, client.ObjectKeyFromObject(host), current); err != nil {
				return err
			}
			if current.UID != host.UID {
				return fmt.Errorf("SSHHost %s was replaced", host.Name)
			}
		}
		stale = true
		current, err = hs.Swap(ctx, current, change)
		return err
	})
	if err != nil {
		return host, err
	}
	return current, nil
}

func newer(a, b *v1alpha1.SSHHost) bool {
	order, err := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion)
	return err == nil && order > 0
}
