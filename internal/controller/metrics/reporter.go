// Package metrics exports the metrics that describe the pool as a whole: what
// it costs and saves, what it owes, and what is about to expire.
package metrics

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	crmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// interval is the time between readings, and so the most by which a join or a leave is misplaced.
const interval = 5 * time.Second

var (
	vcpus = prometheus.NewDesc("kpssh_vcpus",
		"The vCPUs of hosts that have a Node (use=attached), and of installed hosts that have none (use=avoided).", []string{"nodeclass", "use"}, nil)
	vcpuHours = prometheus.NewDesc("kpssh_vcpu_hours_total",
		"The vCPU-hours that hosts have spent with a Node (use=attached), and installed without one (use=avoided).", []string{"nodeclass", "use"}, nil)
	vcpuCost = prometheus.NewDesc("kpssh_vcpu_cost_total",
		"The cost of the attached and avoided vCPU-hours, at the node class's pricePerCPUHour. It stays 0 for a node class that is not billed.", []string{"nodeclass", "use"}, nil)
	powerSaved = prometheus.NewDesc("kpssh_power_saved_watts",
		"The watts saved by hosts that are powered off: their idle draw minus their draw while off. Hosts whose draw is unknown are not counted.", []string{"nodeclass"}, nil)
	energySaved = prometheus.NewDesc("kpssh_energy_saved_kwh_total",
		"The kilowatt-hours saved by powering hosts off.", []string{"nodeclass"}, nil)
	energyCost = prometheus.NewDesc("kpssh_energy_saved_cost_total",
		"The cost of the kilowatt-hours saved, at the node class's pricePerKWh. It stays 0 if that is not set.", []string{"nodeclass"}, nil)
	powerTrouble = prometheus.NewDesc("kpssh_power_trouble_hosts",
		"The number of hosts whose power driver, last shutdown or last wake has failed, by reason.", []string{"nodeclass", "reason"}, nil)
	unclaimedNodes = prometheus.NewDesc("kpssh_unclaimed_nodes",
		"The number of hosts that have a Node but no NodeClaim. The nodeclass label is empty for hosts that no node class selects.", []string{"nodeclass"}, nil)
	orphanedNodes = prometheus.NewDesc("kpssh_orphaned_nodes",
		"The number of Nodes whose SSHHost no longer exists, so that the controller cannot make them leave.", nil, nil)
	unverifiedHosts = prometheus.NewDesc("kpssh_unverified_hosts",
		"The number of claimed hosts whose address leads to a different machine, to a machine of another cluster, or to a control plane.", []string{"nodeclass"}, nil)
	leavesOwed = prometheus.NewDesc("kpssh_leaves_owed",
		"The number of hosts that should be out of the cluster, but whose leave the controller has not verified.", []string{"nodeclass"}, nil)
	classCondition = prometheus.NewDesc("kpssh_nodeclass_condition",
		"1 if a condition of an SSHNodeClass is true, and 0 otherwise.", []string{"nodeclass", "condition", "reason"}, nil)
	credentialExpiry = prometheus.NewDesc("kpssh_credential_expiry_timestamp_seconds",
		"The Unix time at which a Secret expires, from its SSH certificate or its karpenter.kpssh.dev/expires annotation.", []string{"secret"}, nil)
)

// current serves the leader's last reading. A standby has none, so sums count nothing twice.
var current collector

func init() { crmetrics.Registry.MustRegister(&current) }

type collector struct {
	series atomic.Pointer[[]prometheus.Metric]
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		vcpus, vcpuHours, vcpuCost, powerSaved, energySaved, energyCost, powerTrouble,
		unclaimedNodes, orphanedNodes, unverifiedHosts, leavesOwed, classCondition, credentialExpiry,
	} {
		out <- desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	for _, series := range *cmp.Or(c.series.Load(), new([]prometheus.Metric)) {
		out <- series
	}
}

func (c *collector) set(series []prometheus.Metric) { c.series.Store(&series) }

// A Reporter reads the cache at intervals, while its process leads.
type Reporter struct {
	Cache client.Reader
	Hosts *store.Hosts

	totals map[account]total
	read   time.Time
}

type account struct{ class, use string }

// A total is an amount of vCPU-hours or of kilowatt-hours, with its cost.
type total struct{ amount, cost float64 }

// Register has the manager run the reporter.
func (r *Reporter) Register(_ context.Context, m manager.Manager) error { return m.Add(r) }

// Start implements [manager.Runnable].
func (r *Reporter) Start(ctx context.Context) error {
	defer current.set(nil)
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		if series, err := r.reading(ctx, time.Now()); err == nil {
			current.set(series)
		} else if ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "cannot update the pool's metrics")
		}
	}, interval)
	return nil
}

// reading returns all series as of now, and books the time since the last reading.
func (r *Reporter) reading(ctx context.Context, now time.Time) ([]prometheus.Metric, error) {
	var nodes corev1.NodeList
	var secrets corev1.SecretList
	hosts := r.Hosts.All()
	classes, classesErr := store.ListClasses(ctx, r.Cache)
	if err := errors.Join(classesErr,
		r.Cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy),
		r.Cache.List(ctx, &secrets, client.InNamespace(r.Hosts.Namespace()), client.UnsafeDisableDeepCopy),
	); err != nil {
		return nil, err
	}

	var series []prometheus.Metric
	add := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
		series = append(series, prometheus.MustNewConstMetric(desc, kind, value, labels...))
	}
	hours, totals := 0.0, map[account]total{}
	if !r.read.IsZero() {
		hours = now.Sub(r.read).Hours()
	}
	book := func(a account, amount, costPerHour float64) total {
		totals[a] = total{r.totals[a].amount + amount, r.totals[a].cost + costPerHour*hours}
		return totals[a]
	}
	for class, c := range count(hosts, classes, pool.IndexNodes(nodes.Items)) {
		add(unclaimedNodes, prometheus.GaugeValue, c.unclaimed, class)
		add(unverifiedHosts, prometheus.GaugeValue, c.unverified, class)
		add(leavesOwed, prometheus.GaugeValue, c.owed, class)
		for reason, n := range c.trouble {
			add(powerTrouble, prometheus.GaugeValue, n, class, reason)
		}
		if class == "" {
			continue // It has no price.
		}
		for use, share := range map[string]pool.Share{"attached": c.Attached, "avoided": c.Avoided} {
			after := book(account{class, use}, share.VCPUs*hours, share.CostPerHour)
			add(vcpus, prometheus.GaugeValue, share.VCPUs, class, use)
			add(vcpuHours, prometheus.CounterValue, after.amount, class, use)
			add(vcpuCost, prometheus.CounterValue, after.cost, class, use)
		}
		energy := book(account{class, "energy"}, c.Energy.KWh(hours), c.Energy.CostPerHour)
		add(powerSaved, prometheus.GaugeValue, c.Energy.Watts, class)
		add(energySaved, prometheus.CounterValue, energy.amount, class)
		add(energyCost, prometheus.CounterValue, energy.cost, class)
	}
	r.totals, r.read = totals, now
	add(orphanedNodes, prometheus.GaugeValue, float64(len(pool.Orphans(nodes.Items, hosts))))

	for _, class := range classes.All() {
		for _, c := range class.Status.Conditions {
			value := 0.0
			if c.Status == metav1.ConditionTrue {
				value = 1
			}
			add(classCondition, prometheus.GaugeValue, value, class.Name, c.Type, c.Reason)
		}
	}
	for i := range secrets.Items {
		if end, ok := expiry(&secrets.Items[i]); ok {
			add(credentialExpiry, prometheus.GaugeValue, float64(end.Unix()), secrets.Items[i].Name)
		}
	}
	return series, nil
}

type counts struct {
	pool.Tally
	unclaimed, unverified, owed float64
	trouble                     map[string]float64 // by reason
}

// count counts hosts by class, and those with none under "".
func count(hosts []*v1alpha1.SSHHost, classes pool.Classes, nodes pool.NodeFinder) map[string]*counts {
	byClass := map[string]*counts{"": {trouble: map[string]float64{}}}
	for _, class := range classes.All() {
		byClass[class.Name] = &counts{trouble: map[string]float64{}}
	}
	for _, host := range hosts {
		c, hasNode := byClass[""], nodes.Own(host) != nil
		if class := classes.Owner(host); class != nil {
			c = byClass[class.Name]
			c.Add(host, class, hasNode)
		}
		if host.Status.ClaimRef == nil && hasNode {
			c.unclaimed++
		}
		if host.Status.ClaimRef != nil && meta.IsStatusConditionFalse(host.Status.Conditions, v1alpha1.ConditionMachineVerified) {
			c.unverified++
		}
		if owesLeave(host) {
			c.owed++
		}
		if fault := pool.PowerTrouble(host); fault != nil {
			c.trouble[fault.Reason]++
		}
	}
	return byClass
}

// owesLeave leaves out the hosts that are meant to be on: status.leaveOwed is true of those too.
func owesLeave(host *v1alpha1.SSHHost) bool {
	switch host.Status.State {
	case v1alpha1.HostInstalling, v1alpha1.HostClaimed, v1alpha1.HostInUse:
		return false
	default:
		return host.Status.LeaveOwed
	}
}
