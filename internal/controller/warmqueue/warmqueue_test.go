package warmqueue

import (
	"sync"
	"testing"
	"testing/synctest"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestFewWorkersServeAQuietQueueAndAllServeABusyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workers = 50
		q, served, busy := New("", workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]()), make(chan int), sync.WaitGroup{}
		for worker := range workers {
			busy.Go(func() {
				for request, shutdown := q.Get(); !shutdown; request, shutdown = q.Get() {
					q.Done(request)
					served <- worker
				}
			})
		}
		distinct := func(atOnce int) int {
			seen := map[int]bool{}
			for range workers / atOnce {
				for range atOnce {
					synctest.Wait()
					q.Add(reconcile.Request{})
				}
				for range atOnce {
					seen[<-served] = true
				}
			}
			return len(seen)
		}
		if quiet, burst := distinct(1), distinct(workers); quiet > 3 || burst != workers {
			t.Errorf("%d workers served requests one by one and %d served them at once, want at most 3 and %d", quiet, burst, workers)
		}
		q.ShutDown()
		busy.Wait()
	})
}
