package metrics

import (
	"maps"
	"slices"
	"sync"

	operatorpkg "github.com/awslabs/operatorpkg/controller"
	opmetrics "github.com/awslabs/operatorpkg/metrics"
	"github.com/awslabs/operatorpkg/status"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// IndexConditions makes Karpenter's gauges of conditions cheap to change, and changes none of their series.
//
// They have a series for each condition of each NodeClaim and Node, and Prometheus's client reads
// them all to delete one. So a burst of joins would cost as the square of its size.
func IndexConditions(karpenter []operatorpkg.Controller) {
	for _, c := range karpenter {
		switch c := c.(type) {
		case *status.Controller[*karpv1.NodeClaim]:
			index(&c.ConditionCount, &c.ConditionCurrentStatusSeconds)
			index(&status.ConditionCount, &status.ConditionCurrentStatusSeconds) // the same under older names
		case *status.GenericObjectController[*corev1.Node]:
			index(&c.ConditionCount, &c.ConditionCurrentStatusSeconds)
		}
	}
}

func index(gauges ...*opmetrics.GaugeMetric) {
	for _, gauge := range gauges {
		*gauge = &indexed{GaugeMetric: *gauge, series: map[string][]labels{}}
	}
}

type labels = map[string]string

// An indexed gauge knows the series of each object by its name.
type indexed struct {
	opmetrics.GaugeMetric

	mu     sync.Mutex
	series map[string][]labels
}

func (g *indexed) Set(value float64, series labels) {
	g.mu.Lock()
	defer g.mu.Unlock()
	name := series[status.MetricLabelName]
	if !slices.ContainsFunc(g.series[name], func(known labels) bool { return maps.Equal(known, series) }) {
		g.series[name] = append(g.series[name], maps.Clone(series))
	}
	g.GaugeMetric.Set(value, series)
}

func (g *indexed) DeletePartialMatch(wanted labels) {
	g.mu.Lock()
	defer g.mu.Unlock()
	name, named := wanted[status.MetricLabelName]
	if !named {
		g.GaugeMetric.DeletePartialMatch(wanted)
		return
	}
	g.series[name] = slices.DeleteFunc(g.series[name], func(series labels) bool {
		for label, want := range wanted {
			if got, ok := series[label]; !ok || got != want {
				return false
			}
		}
		g.Delete(series)
		return true
	})
	if len(g.series[name]) == 0 {
		delete(g.series, name)
	}
}
