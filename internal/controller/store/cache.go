package store

import (
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// A Cache has the informers' own stores of the kinds that are read most. A client
// would copy each object that it finds, and every claim looks through thousands of hosts.
type Cache struct{ Hosts, Nodes toolscache.Indexer }

// NewInformer is for the options of a manager's cache. The stores are there once [AddIndexes] has returned.
func (c *Cache) NewInformer(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, given toolscache.Indexers) toolscache.SharedIndexInformer {
	lend := func(store *toolscache.Indexer, own toolscache.Indexers) toolscache.SharedIndexInformer {
		maps.Copy(own, given)
		informer := toolscache.NewSharedIndexInformer(source, kind, resync, own)
		*store = informer.GetIndexer()
		return informer
	}
	switch kind.(type) {
	case *v1alpha1.SSHHost:
		return lend(&c.Hosts, indexers(hostIndexes...))
	case *corev1.Node:
		return lend(&c.Nodes, indexers(nodesByKey))
	}
	return toolscache.NewSharedIndexInformer(source, kind, resync, given)
}

// NewHostIndexer returns an empty store with the indexes of hosts.
func NewHostIndexer() toolscache.Indexer {
	return toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, indexers(hostIndexes...))
}

func indexers[T client.Object](indexes ...Index[T]) toolscache.Indexers {
	all := toolscache.Indexers{}
	for _, index := range indexes {
		all[index.field] = func(object any) ([]string, error) { return index.keys(object.(T)), nil }
	}
	return all
}

// in returns the objects that have key in a store, which must have the index.
func (ix Index[T]) in(store toolscache.Indexer, key string) []T {
	items, err := store.ByIndex(ix.field, key)
	utilruntime.Must(err)
	return typed[T](items)
}

func typed[T client.Object](items []any) []T {
	objects := make([]T, len(items))
	for i, item := range items {
		objects[i] = item.(T)
	}
	return objects
}
