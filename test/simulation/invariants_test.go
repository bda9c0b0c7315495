package simulation

import (
	"cmp"
	"slices"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// These must hold at every moment.

func (w *world) checkMayChange(h *host, m *machine, do plan.Action) {
	owner := first(w.hosts, func(other *host) bool { return other != h && other.object != nil && other.own == m })
	switch {
	case m.foreign || m.controlPlane || m.docker:
		w.breaks("a machine that is not ours is changed: %s is %s on %s", h.name, do, m.name)
	case owner != nil:
		w.breaks("a machine is changed through two SSHHosts: %s is %s on %s, which is %s's", h.name, do, m.name, owner.name)
	case h.object.Status.ClaimRef != nil && cmp.Or(h.own, m) != m:
		w.breaks("a claimed host changes another machine: %s is %s on %s", h.name, do, m.name)
	}
	for _, other := range w.hosts {
		if other.own == m {
			other.own = nil
		}
	}
}

func (w *world) checkServesOneClaim(m *machine, providerID string) {
	if claim := w.claimOf(m.providerID); m.running && m.providerID != providerID && claim != nil {
		w.breaks("a host serves two claims: %s joins as %s while it serves %s", m.name, providerID, claim.Name)
	}
}

func (w *world) checkMayStop(m *machine) {
	if !m.speaks() {
		return
	}
	if w.checkMayEnd(m.node, "stopped"); m.node.pods > 0 {
		w.breaks("a pod ends undrained: the kubelet of %s is stopped", m.name)
	}
}

// checkMayRestart allows for a kubelet that has come round, but has yet to say so.
func (w *world) checkMayRestart(m *machine) {
	if m.node != nil && m.node.ready() {
		w.checkMayStop(m)
	}
}

func (w *world) checkMayEnd(n *node, how string) {
	if claim := w.claimOf(n.Spec.ProviderID); claim != nil && claim.DeletionTimestamp == nil && n.DeletionTimestamp == nil {
		w.breaks("a node that is wanted is disturbed: %s is %s while it serves %s", n.Name, how, claim.Name)
	}
}

// checkNodeMayGo is called when a Node loses the hold that keeps it. No one can
// rule out a person who starts the kubelet just after the controller has looked.
func (w *world) checkNodeMayGo(n *node) {
	m := first(w.machines, func(m *machine) bool {
		return m.node == n && m.providerID == n.Spec.ProviderID && m.speaks() && n.renewed.Equal(w.now)
	})
	if m != nil && w.now.Sub(m.seenOff) > probeInterval {
		w.breaks("a Node is deleted under its running kubelet: %s on %s", n.Name, m.name)
	}
}

func (p *pass) checkNeedsInstall(m *machine) {
	if m.marks.Install == p.f.Release.InstallKey && m.marks.Host == p.h.name && !p.h.voided[m.marks.Install] {
		p.breaks("a sound host is installed again: %s", m.name)
	}
}

// unsettled returns what has yet to come to rest once every fault is mended, or "".
func (w *world) unsettled() string {
	for _, n := range w.nodes {
		if w.claimOf(n.Spec.ProviderID) == nil || n.DeletionTimestamp != nil || !n.ready() || n.Spec.Unschedulable {
			return "Node " + n.Name + " serves no claim"
		}
	}
	if len(w.nodes) != len(w.claims) {
		return "a claim has no Node"
	}
	for _, m := range w.machines {
		if !m.foreign && (m.enabled || m.running) && !m.speaks() {
			return "the kubelet of " + m.name + " is on, and has no Node"
		}
	}
	for _, h := range w.hosts {
		if h.object == nil {
			return h.name + " does not exist"
		}
		status := &h.object.Status
		shared := slices.ContainsFunc(w.hosts, func(other *host) bool { return other.name == status.DuplicateOf && other.address == h.address })
		switch {
		case h.token() != "":
			return h.name + " has a token"
		case status.State != v1alpha1.HostUnhealthy && (status.Reboot != nil || status.TestJoinOwed || pool.OpenUpkeep(h.object) != nil):
			return h.name + " owes a reboot, a test join or the end of its upkeep"
		case pool.Asleep(h.object) && status.UnreachableSince != nil:
			return h.name + " is asleep, and counts as unreachable"
		case status.State == v1alpha1.HostOff && h.address.down && !status.LeaveOwed:
		case status.State == v1alpha1.HostInUse && h.address.speaks(), status.State == v1alpha1.HostAvailable && !status.LeaveOwed:
		case status.State != v1alpha1.HostUnhealthy || !h.address.foreign && !h.address.docker && !shared:
			return h.name + " is " + string(status.State) + " (" + pool.ReadyReason(status) + ")"
		}
	}
	return ""
}
