package controller

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheCollectorIsThriftyExceptInABurst(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(77))
	connections := make([]byte, 10*leastGarbage)
	defer runtime.KeepAlive(connections)
	runtime.GC()
	synctest.Test(t, func(t *testing.T) {
		var inBurst atomic.Bool
		go paceCollector(t.Context(), inBurst.Load)
		for i, c := range []struct {
			inBurst bool
			lasts   time.Duration
			want    uint64
		}{
			{false, time.Minute, restingGCPercent},
			{true, 2 * time.Second, burstGCPercent},
			{false, afterglow / 2, burstGCPercent},
			{false, afterglow, restingGCPercent},
		} {
			inBurst.Store(c.inBurst)
			time.Sleep(c.lasts)
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			if metrics.Read(percent); percent[0].Value.Uint64() != c.want {
				t.Errorf("step %d: GOGC is %d, want %d", i, percent[0].Value.Uint64(), c.want)
			}
		}
	})
}

func TestThriftGrowsWithTheHeap(t *testing.T) {
	for mib, want := range map[uint64]int{0: 100, 16: 100, 32: 100, 64: 50, 100: 30, 160: 20, 4000: 20} {
		if got := thriftyPercent(mib << 20); got != want {
			t.Errorf("with %d MiB in use, GOGC is %d, want %d", mib, got, want)
		}
	}
}
