package controller_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/provider"
	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// newProvider returns a provider with a cache of its own, as each replica of the controller has.
func newProvider(t *testing.T) *provider.Provider {
	t.Helper()
	var stores store.Cache
	informers := must(cache.New(server.Config, cache.Options{NewInformer: stores.NewInformer}))
	check(t, store.AddIndexes(t.Context(), informers))
	go informers.Start(t.Context()) //nolint:errcheck // It fails only if it was started before.
	informers.WaitForCacheSync(t.Context())
	cached := must(client.New(server.Config, client.Options{Cache: &client.CacheOptions{Reader: informers}}))
	return provider.New(cached, admin, store.NewHosts(stores, cached, admin, namespace))
}

// The controller is stopped here, so that the test alone calls the provider.
func TestProviderContract(t *testing.T) {
	s := alone(t)
	s.warm(4)
	check(t, running.stop())
	t.Cleanup(func() { restart(t) })
	ctx, replicas := context.WithoutCancel(t.Context()), []*provider.Provider{newProvider(t), newProvider(t)}
	claim := func(i int) *karpv1.NodeClaim {
		name := fmt.Sprint(s.name, "-", i)
		return &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Spec: karpv1.NodeClaimSpec{NodeClassRef: s.classRef()}}
	}

	// Ten claims race for four hosts, through two providers that know nothing of each other.
	var racing sync.WaitGroup
	created, errs := make([]*karpv1.NodeClaim, 10), make([]error, 10)
	for i := range created {
		racing.Go(func() { created[i], errs[i] = replicas[i%2].Create(ctx, claim(i)) })
	}
	racing.Wait()
	winners := map[string]int{}
	for i, err := range errs {
		if err == nil {
			winners[created[i].Annotations[v1alpha1.AnnotationHost]] += 1 << i
		} else if !cloudprovider.IsInsufficientCapacityError(err) {
			t.Errorf("claim %d: %v", i, err)
		}
	}
	var winner int
	for i, c := range created {
		if c == nil {
			continue
		}
		if winner = i; winners[c.Annotations[v1alpha1.AnnotationHost]] != 1<<i || len(winners) != 4 {
			t.Fatalf("claims by host, as bits: %v", winners)
		}
	}

	p, first := replicas[winner%2], created[winner]
	if again, err := p.Create(ctx, claim(winner)); err != nil || again.Status.ProviderID != first.Status.ProviderID {
		t.Errorf("repeating Create gave %v, %v", again, err)
	}
	m := &machine{name: first.Annotations[v1alpha1.AnnotationHost]}

	// An earlier claim's Delete comes late. With Adopt, it would even have the same providerID.
	late := claim(99)
	late.Status.ProviderID = first.Status.ProviderID
	if err := p.Delete(ctx, late); !cloudprovider.IsNodeClaimNotFoundError(err) || s.host(m).Status.State != v1alpha1.HostClaimed {
		t.Errorf("a late Delete gave %v, and left the host %s", err, s.host(m).Status.State)
	}

	reported := func() bool {
		_, err := p.Get(ctx, first.Status.ProviderID)
		listed := slices.ContainsFunc(must(p.List(ctx)), func(c *karpv1.NodeClaim) bool { return c.Status.ProviderID == first.Status.ProviderID })
		return err == nil && listed
	}
	if err := p.Delete(ctx, claim(winner)); err != nil || s.host(m).Status.State != v1alpha1.HostLeaving || !reported() {
		t.Errorf("Delete gave %v; the claim is still reported: %v", err, reported())
	}
	s.patchStatus(s.host(m), `{"claimRef":{"endedAt":"2030-01-01T00:00:00Z"}}`)
	s.await("the claim has ended", func() bool {
		return !reported() && cloudprovider.IsNodeClaimNotFoundError(p.Delete(ctx, claim(winner)))
	})

	unchecked := &scene{t, s.name + "y"}
	t.Cleanup(unchecked.strike)
	waiting := claim(100)
	waiting.Spec.NodeClassRef = unchecked.classRef()
	if _, err := p.Create(ctx, waiting); !cloudprovider.IsNodeClassNotReadyError(err) {
		t.Errorf("with no class: %v", err)
	}
	unchecked.addClass()
	if _, err := p.Create(ctx, waiting); !errors.As(err, new(*cloudprovider.CreateError)) {
		t.Errorf("with a class of unknown readiness: %v, want an error that is retried", err)
	}
}
