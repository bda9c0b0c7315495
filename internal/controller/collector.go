package controller

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// At rest, most of the heap is connections that last, so Go's default would double it for
// little gain. In a burst, Karpenter makes so much garbage that thrift would take half the CPU.
const (
	restingGCPercent, burstGCPercent = 20, 100
	// leastGarbage is worth a collection, which scans the stacks of thousands of workers however small the heap is.
	leastGarbage = 32 << 20
	// afterglow bridges the times in a burst when Karpenter computes and sends nothing.
	afterglow = 30 * time.Second
)

// paceCollector sets the garbage collector's target until ctx ends.
func paceCollector(ctx context.Context, inBurst func() bool) {
	var lastBurst time.Time
	current := 0
	wait.UntilWithContext(ctx, func(context.Context) {
		if inBurst() {
			lastBurst = time.Now()
		}
		percent := thriftyPercent(liveHeap())
		if time.Since(lastBurst) < afterglow {
			percent = burstGCPercent
		}
		if percent != current { // Setting it stops the world.
			current = percent
			debug.SetGCPercent(percent)
		}
	}, time.Second)
}

// thriftyPercent goes in steps of ten, so that it seldom changes.
func thriftyPercent(live uint64) int {
	return int(min(max(10*leastGarbage/max(live, 1)*10, restingGCPercent), burstGCPercent))
}

func liveHeap() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
