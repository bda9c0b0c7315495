package controller

import (
	"context"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// At rest, most of the heap is connections that last, so Go's default would double it for
// little gain. In a burst, Karpenter makes so much garbage that thrift would take half the CPU.
const (
	restingGCPercent, burstGCPercent = 20, 100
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
		percent := restingGCPercent
		if time.Since(lastBurst) < afterglow {
			percent = burstGCPercent
		}
		if percent != current { // Setting it stops the world.
			current = percent
			debug.SetGCPercent(percent)
		}
	}, time.Second)
}
