package metrics

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	operatorpkg "github.com/awslabs/operatorpkg/controller"
	opmetrics "github.com/awslabs/operatorpkg/metrics"
	"github.com/awslabs/operatorpkg/status"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

var conditionLabels = []string{status.MetricLabelName, "type", "status"}

func newGauge() (opmetrics.GaugeMetric, *prometheus.Registry) {
	registry := prometheus.NewRegistry()
	return opmetrics.NewPrometheusGauge(registry, prometheus.GaugeOpts{Name: "conditions"}, conditionLabels), registry
}

func TestAnIndexedGaugeHasTheSeriesOfAPlainOne(t *testing.T) {
	plain, want := newGauge()
	gauge, got := newGauge()
	index(&gauge)
	page := func(registry *prometheus.Registry) string {
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(families)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for step := range 1000 {
		series := labels{}
		for _, label := range conditionLabels {
			series[label] = []string{"", "a", "b"}[random.IntN(3)]
		}
		if random.IntN(3) > 0 {
			plain.Set(float64(step), series)
			gauge.Set(float64(step), series)
		} else {
			delete(series, conditionLabels[random.IntN(3)])
			if random.IntN(4) == 0 {
				series["unknown"] = ""
			}
			plain.DeletePartialMatch(series)
			gauge.DeletePartialMatch(series)
		}
		last := maps.Clone(series)
		clear(series) // The caller's map stays its own.
		if page(got) != page(want) {
			t.Fatalf("after step %d, for %v: got %s, want %s", step, last, page(got), page(want))
		}
	}
}

// A scanned gauge counts how often all its series are read.
type scanned struct {
	opmetrics.GaugeMetric

	scans *int
}

func (g scanned) DeletePartialMatch(labels) { *g.scans++ }

func TestADeletedObjectCostsNoScanAndLeavesNothing(t *testing.T) {
	claims, nodes := &status.Controller[*karpv1.NodeClaim]{}, &status.GenericObjectController[*corev1.Node]{
		Controller: &status.Controller[*status.UnstructuredAdapter[*corev1.Node]]{},
	}
	gauges := []*opmetrics.GaugeMetric{
		&claims.ConditionCount, &claims.ConditionCurrentStatusSeconds, &nodes.ConditionCount, &nodes.ConditionCurrentStatusSeconds,
		&status.ConditionCount, &status.ConditionCurrentStatusSeconds,
	}
	scans := 0
	for _, gauge := range gauges {
		plain, _ := newGauge()
		*gauge = scanned{plain, &scans}
	}
	IndexConditions([]operatorpkg.Controller{claims, nodes})
	for i, gauge := range gauges {
		(*gauge).Set(1, labels{status.MetricLabelName: "a", "type": "Ready", "status": "True"})
		if (*gauge).DeletePartialMatch(labels{status.MetricLabelName: "a"}); scans > 0 {
			t.Fatalf("gauge %d was scanned", i)
		}
		if left := (*gauge).(*indexed).series; len(left) > 0 {
			t.Errorf("gauge %d still knows %v", i, left)
		}
	}
}
