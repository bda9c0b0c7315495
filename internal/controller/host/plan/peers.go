package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// Peers are the other hosts, as far as one host's power depends on them.
type Peers struct {
	// Awake and Waking count the idle, healthy hosts of its class, instance type and
	// zone, and WokeSick those that have been Unhealthy ever since they were woken.
	Awake, Waking, WokeSick int
	// Class counts the hosts of its class, and Busy those that are waking with no claim or installing.
	Class, Busy int
	// OnTest says that a host of its class and zone is in its first sleep, and Lost counts those that did not wake.
	OnTest bool
	Lost   int

	// Relay names an awake host in its subnet, and NeedRelay says that a sleeper there counts on one.
	Relay     string
	NeedRelay bool
	// ViaFor names a host whose spec.power acts through this one.
	ViaFor string
	// SameTarget names a host whose driver switches the same thing, and SameUUID one with the same system UUID.
	SameTarget, SameUUID string
}

// A Census has the names of a pool's hosts, sorted, by what they mean for each other's power. Its zero value has none.
type Census struct {
	counted map[*v1alpha1.SSHHost][]group
	names   map[group][]string
}

type group struct {
	role
	within string
}

type role int

const (
	roleMember role = iota
	roleAwake
	roleWaking
	roleWokeSick
	roleBusy
	roleOnTest
	roleLost
	roleRelay
	roleNeedsRelay
	roleActsVia
	roleSwitches
	roleHasUUID
)

// scopes are the parts of the pool that a host is in. One is empty if it is not known.
type scopes struct{ class, zone, shape, subnet, target, uuid string }

func scopesOf(host *v1alpha1.SSHHost) scopes {
	status := &host.Status
	instanceType, zone := pool.TypeAndZone(host)
	in := scopes{class: status.NodeClass, zone: status.NodeClass + " " + zone, target: pool.PowerTarget(host)}
	in.shape = in.zone + " " + instanceType
	if status.ObservedSubnet != "" { // Sites use the same private subnets.
		in.subnet = zone + " " + status.ObservedSubnet
	}
	if status.Power != nil {
		in.uuid = strings.ToLower(status.Power.SystemUUID)
	}
	return in
}

// Update makes the census that of hosts. It looks only at those that are new to it, so a host must be replaced, never changed.
func (c *Census) Update(hosts []*v1alpha1.SSHHost) {
	if c.counted == nil {
		c.counted, c.names = map[*v1alpha1.SSHHost][]group{}, map[group][]string{}
	}
	current := sets.New(hosts...)
	for host := range c.counted {
		if !current.Has(host) {
			c.remove(host)
		}
	}
	for _, host := range hosts {
		if _, known := c.counted[host]; !known {
			c.add(host)
		}
	}
}

func (c *Census) add(host *v1alpha1.SSHHost) {
	c.counted[host] = groupsOf(host)
	for _, g := range c.counted[host] {
		at, _ := slices.BinarySearch(c.names[g], host.Name)
		c.names[g] = slices.Insert(c.names[g], at, host.Name)
	}
}

func (c *Census) remove(host *v1alpha1.SSHHost) {
	for _, g := range c.counted[host] {
		at, _ := slices.BinarySearch(c.names[g], host.Name)
		if c.names[g] = slices.Delete(c.names[g], at, at+1); len(c.names[g]) == 0 {
			delete(c.names, g)
		}
	}
	delete(c.counted, host)
}

func groupsOf(host *v1alpha1.SSHHost) (groups []group) {
	add := func(r role, within string, is bool) {
		if is && within != "" {
			groups = append(groups, group{r, within})
		}
	}
	status, in, asleep := &host.Status, scopesOf(host), pool.Asleep(host)
	add(roleMember, in.class, true)
	add(roleAwake, in.shape, status.State == v1alpha1.HostAvailable && !pool.Withdrawn(host))
	justWoken := status.State == v1alpha1.HostPending && pool.ReadyReason(status) == v1alpha1.ReasonProbing
	add(roleWaking, in.shape, (status.State == v1alpha1.HostWaking || justWoken) && !pool.Withdrawn(host))
	add(roleWokeSick, in.shape, wokeSick(status))
	add(roleBusy, in.class, status.State == v1alpha1.HostWaking || status.State == v1alpha1.HostInstalling)
	add(roleOnTest, in.zone, asleep && status.Power.Tested == "" && status.Power.BootID != "" && status.Power.Failure == nil && pool.AtRest(status.State))
	add(roleLost, in.zone, pool.Stranded(host) && status.Power.Tested == "")
	add(roleRelay, in.subnet, mayRelay(host))
	add(roleNeedsRelay, in.subnet, asleep && needsRelay(host))
	add(roleActsVia, pool.PowerVia(host), true)
	add(roleSwitches, in.target, true)
	add(roleHasUUID, in.uuid, true)
	return groups
}

func wokeSick(status *v1alpha1.SSHHostStatus) bool {
	power := status.Power
	return status.State == v1alpha1.HostUnhealthy && power != nil && power.BootID != "" &&
		(power.State == v1alpha1.PowerWaking || power.State == v1alpha1.PowerOn && status.StateSince.Sub(power.Since.Time) < time.Minute)
}

// mayRelay leaves out a host on which nothing may run, and one whose lock an install holds.
func mayRelay(host *v1alpha1.SSHHost) bool {
	status := &host.Status
	return !pool.Asleep(host) && !pool.Withdrawn(host) && status.State != v1alpha1.HostUnhealthy && status.State != v1alpha1.HostInstalling &&
		meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReachable) &&
		meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionMachineVerified)
}

func needsRelay(host *v1alpha1.SSHHost) bool {
	wake := host.Spec.Power.WakeOnLAN
	return wake != nil && wake.Via == ""
}

// Around returns the peers of a host, which the census may know in an earlier state.
func (c *Census) Around(host *v1alpha1.SSHHost) Peers {
	count := func(r role, within string) int {
		names := c.names[group{r, within}]
		if _, own := slices.BinarySearch(names, host.Name); own {
			return len(names) - 1
		}
		return len(names)
	}
	another := func(r role, within string) string {
		for _, name := range c.names[group{r, within}] {
			if name != host.Name {
				return name
			}
		}
		return ""
	}
	in := scopesOf(host)
	return Peers{
		Awake: count(roleAwake, in.shape), Waking: count(roleWaking, in.shape), WokeSick: count(roleWokeSick, in.shape),
		Class: count(roleMember, in.class), Busy: count(roleBusy, in.class),
		OnTest: count(roleOnTest, in.zone) > 0, Lost: count(roleLost, in.zone),
		Relay: another(roleRelay, in.subnet), NeedRelay: count(roleNeedsRelay, in.subnet) > 0, ViaFor: another(roleActsVia, host.Name),
		SameTarget: another(roleSwitches, in.target), SameUUID: another(roleHasUUID, in.uuid),
	}
}

// Via names the host on which the driver runs its programs, or is empty if there is none.
func (f Facts) Via() string { return cmp.Or(pool.PowerVia(f.Host), f.Peers.Relay) }
