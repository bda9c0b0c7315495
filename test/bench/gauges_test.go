package bench

import (
	"maps"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"
	"k8s.io/client-go/discovery"
)

// A usage is that of the controller and its children.
type usage struct{ cpuSeconds, mib float64 }

func (f *fleet) usage() (u usage) {
	const ticksPerSecond = 100
	processes, err := procfs.AllProcs()
	f.Check(err)
	for _, process := range processes {
		// One that cannot be read has ended, and then its parent has its time.
		if stat, err := process.Stat(); err == nil && (stat.PID == f.controller.PID() || stat.PPID == f.controller.PID()) {
			u.cpuSeconds += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
			u.mib += float64(stat.ResidentMemory()) / (1 << 20)
		}
	}
	return u
}

// writes counts, by resource, the requests for a change that the API server has had, even those that changed nothing.
func (f *fleet) writes() map[string]float64 {
	page, err := discovery.NewDiscoveryClientForConfigOrDie(f.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(f.b.Context())
	f.Check(err)
	writes := map[string]float64{}
	for _, series := range f.series(string(page), "apiserver_request_total") {
		if verb := label(series, "verb"); verb != "GET" && verb != "LIST" && verb != "WATCH" {
			writes[label(series, "resource")] += series.GetCounter().GetValue()
		}
	}
	if writes["sshhosts"] == 0 {
		f.b.Fatal("not even the creation of the SSHHosts was counted")
	}
	return writes
}

func (f *fleet) hostWrites() float64 { return f.writes()["sshhosts"] }

// logWritesSince says what the API server was asked to change for each host, which shows whose work outgrows the fleet.
func (f *fleet) logWritesSince(before map[string]float64) {
	now := f.writes()
	for _, resource := range slices.Sorted(maps.Keys(now)) {
		if each := (now[resource] - before[resource]) / float64(len(f.hosts)); each >= 0.5 {
			f.b.Logf("%.1f writes of %s for each host", each, resource)
		}
	}
}

// provisionings counts the times that Karpenter has looked for nodes for pending pods.
func (f *fleet) provisionings() (n uint64) {
	for _, series := range f.series(f.controller.Get("/metrics"), "karpenter_scheduler_scheduling_duration_seconds") {
		if label(series, "controller") == "provisioner" {
			n += series.GetHistogram().GetSampleCount()
		}
	}
	return n
}

func (f *fleet) series(page, name string) []*dto.Metric {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(page))
	f.Check(err)
	return families[name].GetMetric()
}

func label(series *dto.Metric, name string) string {
	for _, pair := range series.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}
