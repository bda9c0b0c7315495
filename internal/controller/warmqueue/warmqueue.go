// Package warmqueue is a work queue for thousands of workers. A plain queue goes round
// all of them, and each then keeps a large stack for the collector to scan.
package warmqueue

import (
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

type warmQueue struct {
	queue

	mu sync.Mutex
	// asking is true while a worker waits on the queue itself. The others wait in idle, the latest last.
	asking bool
	idle   []chan struct{}
}

// New returns a queue that gives the next request to a worker that has just been busy.
func New(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
	return &warmQueue{queue: workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name})}
}

func (q *warmQueue) Get() (_ reconcile.Request, shutdown bool) {
	<-q.turn()
	defer q.passTurn()
	return q.queue.Get()
}

func (q *warmQueue) turn() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	turn := make(chan struct{})
	if q.asking {
		q.idle = append(q.idle, turn)
	} else {
		q.asking = true
		close(turn)
	}
	return turn
}

func (q *warmQueue) passTurn() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.asking = len(q.idle) > 0; q.asking {
		last := len(q.idle) - 1
		close(q.idle[last])
		q.idle = q.idle[:last]
	}
}
