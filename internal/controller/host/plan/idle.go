package plan

import (
	"fmt"
	"strings"

	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// whileOn chooses the step of a host that is awake and has no claim. Nothing is
// done to it but on the word of a fresh probe.
func whileOn(f Facts) Step {
	switch {
	case f.forgotten():
		return forget(f)
	case f.Settling && undisturbed(f):
		return Step{Do: Wait}
	case f.ProbeDue:
		return Step{Do: ProbeHost}
	case f.deleting() && !f.touched() && !f.ownsNode() && f.Probe.Survey.Marks.Cluster != f.ClusterID:
		return leaveAlone(f, "", "")
	case f.awaitsBoot():
		return whileRebootIsOwed(f)
	case f.Probe.Err != nil:
		return whileUnknown(f)
	case f.machineChanged() || f.nodeOfOtherMachine() || f.Stranger() != nil || f.Twin != "":
		return whileStranger(f)
	}
	if danger := hazard(f); danger != nil {
		return leaveAlone(f, danger.Reason, danger.Message)
	}
	return whileOwn(f)
}

// whileStranger is the step when the machine that answers is not the host's, or not its Node's.
func whileStranger(f Facts) Step {
	// The Node of the machine that was goes once its kubelet is silent, since it still bills.
	switch danger := hazard(f); {
	case f.bills() && f.Lease.Expired(f.Now) && !f.suspended():
		return stepf(RemoveNode, v1alpha1.HostUnhealthy, v1alpha1.ReasonDead, "a different machine answers at the host's address, and the kubelet of Node %s does not respond", f.Node.Name)
	case danger != nil:
		return untilLeaseEnds(f, leaveAlone(f, danger.Reason, danger.Message))
	case f.nodeLivesElsewhere():
		return awaitLease(f, v1alpha1.HostUnhealthy)
	case !f.machineChanged():
		return removeNode(f)
	case pool.OpenUpkeep(f.Host) != nil:
		return leaveAlone(f, v1alpha1.ReasonWrongMachine, fmt.Sprintf(
			"the machine that answers after the %s has the ID %s, not %s; if it was reinstalled, cancel the %[1]s with: kpssh host resume %[4]s",
			f.Host.Status.Upkeep.Task, f.Probe.Survey.MachineID, f.Host.Status.MachineID, f.Host.Name))
	}
	return stepf(AcceptMachine, v1alpha1.HostPending, v1alpha1.ReasonMachineReplaced,
		"the machine has the new ID %s instead of %s, and no other cluster uses it, so it is treated as reinstalled", f.Probe.Survey.MachineID, f.Host.Status.MachineID)
}

// bills reports whether the host has a Node that is the controller's to remove.
func (f Facts) bills() bool { return f.ownsNode() && !pool.IsRemoved(f.Node) && nodeHazard(f) == "" }

// whileOwn is the step for a machine that was just seen to be one that the controller may change.
func whileOwn(f Facts) Step {
	status := &f.Host.Status
	// A member with no mark was joined by someone else since the leave was owed.
	owed := status.LeaveOwed && (member(f) == "" || f.Probe.Survey.Marks.Cluster != "")
	switch {
	case installIsLost(f):
		return stepf(RestoreInstall, v1alpha1.HostPending, v1alpha1.ReasonRestored, "restored the record of the install from the host's marker files")
	case f.nodeLivesElsewhere():
		return awaitLease(f, v1alpha1.HostUnhealthy)
	case f.reclaiming() && f.Release == nil && !f.deleting():
		return towardsAvailable(f) // It waits for the profile that it is to leave with.
	case status.LeaveOwed && installChangedNothing(f):
		return Step{Do: Settle}
	case owed && member(f) != "" && f.Node != nil:
		return putOut(f, v1alpha1.ReasonZombie, "the host has a pending leave, and is still Node "+f.Node.Name)
	case owed:
		return putOut(f, v1alpha1.ReasonLeaveOwed, "the host was not verified to be out of the cluster after its last install, join, leave or patch")
	case member(f) != "":
		return whileMember(f)
	case f.Node != nil:
		return whileNodeLingers(f)
	case f.forgetting() && f.touched() && f.Probe.Survey.Marks.Cluster != "" && f.backoff(profile.Uninstall) == nil:
		return uninstall(f, v1alpha1.HostLeaving, "so that the forgotten machine keeps no credentials")
	case f.deleting():
		return Step{Do: LetGo}
	case f.reclaiming() && f.Release != nil && !f.suspended():
		return uninstall(f, v1alpha1.HostPending, "to reclaim the host from cluster "+f.Probe.Survey.Marks.Cluster)
	case status.Reboot != nil:
		return whileRebootIsOwed(f)
	case pool.InMaintenance(f.Host):
		return withUpkeep(f, inMaintenance(f))
	}
	return withUpkeep(f, towardsAvailable(f))
}

// installChangedNothing reports whether an unfinished install has left the machine as it was. The baseline is
// of its own profile's units, so without that profile only the mark tells, which precedes a change to a file or unit.
func installChangedNothing(f Facts) bool {
	baseline, survey := f.Host.Status.InstallBaseline, &f.Probe.Survey
	return baseline != "" && (baseline == Baseline(*survey) || f.Probe.RevisionLost && survey.Marks.Cluster == "")
}

// undisturbed reports whether a host was Available and nothing in the cluster says otherwise.
func undisturbed(f Facts) bool {
	return f.Host.Status.State == v1alpha1.HostAvailable && f.Node == nil && !f.NameTaken && !pool.Withdrawn(f.Host) &&
		f.Release != nil && f.Release.InstallKey == f.Host.Status.InstallKey && !pool.TestJoinDue(f.Class, f.Host) && f.UpkeepDue() == nil
}

// leaveAlone keeps a host out of service without touching it.
func leaveAlone(f Facts, reason, message string) Step {
	switch {
	case f.Node != nil && isCordonedByUs(f.Node) && !f.touched() && f.Twin == "" && pool.HostNamedBy(f.Node) == "":
		return Step{Do: StandDown}
	case f.deleting() && (!f.Host.Status.LeaveOwed && !f.bills() || f.forgetting()):
		return Step{Do: LetGo}
	}
	return stepf(Wait, v1alpha1.HostUnhealthy, reason, "%s%s", message, howToDelete(f))
}

// howToDelete tells a person how to delete a host that cannot leave.
func howToDelete(f Facts) string {
	if !f.deleting() {
		return ""
	}
	return "; the host has a pending leave, so the SSHHost is not deleted until leave has run or you add annotation " + v1alpha1.AnnotationForget
}

func forget(f Facts) Step {
	if f.bills() {
		return Step{Do: RemoveNode}
	}
	return Step{Do: LetGo}
}

// whileUnknown is the step after a failed probe, which never means "no member".
func whileUnknown(f Facts) Step {
	billing := f.bills()
	// If only the zombie check failed, the survey still holds.
	mayLeave := f.Probe.Survey.Marks.Cluster == f.ClusterID && hazard(f) == nil && !f.machineChanged() && !f.nodeLivesElsewhere() &&
		!f.Probe.LockedOut() && f.backoff(profile.Leave) == nil
	switch {
	case billing && f.dead() && !f.suspended() && !f.Host.Status.LeaveOwed:
		return stepf(GiveUp, v1alpha1.HostUnhealthy, v1alpha1.ReasonDead, "the host and the kubelet of its Node %s do not respond", f.Node.Name)
	case billing && f.dead() && !f.suspended():
		return Step{Do: RemoveNode}
	case mayLeave && f.Host.Status.LeaveOwed:
		return putOut(f, v1alpha1.ReasonLeaveOwed, "the profile's zombie_check failed, and the host has a pending leave")
	case mayLeave && installed(f) && len(f.Probe.Survey.UnitsOn) > 0 && !f.suspended():
		return putOut(f, v1alpha1.ReasonZombie, "the profile's zombie_check failed, and "+member(f))
	case f.deleting() && !f.Host.Status.LeaveOwed && !billing:
		return Step{Do: LetGo}
	}
	s := stepf(Wait, v1alpha1.HostUnhealthy, ReasonOf(f.Probe.Err, v1alpha1.ReasonProbeFailed), "%v%s", f.Probe.Err, howToDelete(f))
	if billing {
		s.Message += silence(f)
	}
	if pool.InMaintenance(f.Host) && !billing {
		s.State = v1alpha1.HostMaintenance
	}
	return s
}

// installed reports whether this controller, or the one that the host is reclaimed from, installed the machine.
func installed(f Facts) bool {
	return f.Host.Status.InstalledProfile != "" && f.Probe.Survey.Marks.Cluster == f.ClusterID || f.reclaiming()
}

// putOut drains the host's Node if that is needed, and has the host leave.
func putOut(f Facts, reason, message string) Step {
	if failure := f.backoff(profile.Leave); failure != nil {
		s := waitOut(v1alpha1.HostUnhealthy, failure)
		s.Message += howToDelete(f)
		return s
	}
	if mustDrain(f) {
		return drain(f, message)
	}
	return Step{Do: Leave, State: v1alpha1.HostLeaving, Reason: reason, Message: message}
}

func uninstall(f Facts, state v1alpha1.HostState, why string) Step {
	if failure := f.backoff(profile.Uninstall); failure != nil {
		return waitOut(state, failure)
	}
	return stepf(Uninstall, state, v1alpha1.ReasonUninstalling, "running the profile's uninstall, %s", why)
}

func inMaintenance(f Facts) Step {
	const state = v1alpha1.HostMaintenance
	switch {
	case !pool.Asks(f.Host, v1alpha1.AnnotationUninstall):
		return stepf(Wait, state, v1alpha1.ReasonMaintenance, "out of service until annotation %s is removed", v1alpha1.AnnotationMaintenance)
	case f.Probe.Survey.Marks.Cluster == "" && !f.touched():
		return stepf(Wait, state, v1alpha1.ReasonUninstalled, "out of service until annotation %s is removed", v1alpha1.AnnotationUninstall)
	}
	return uninstall(f, state, "as annotation "+v1alpha1.AnnotationUninstall+" requests")
}

// towardsAvailable is the step for a host that is no member and may be used.
func towardsAvailable(f Facts) Step {
	const pending, unhealthy = v1alpha1.HostPending, v1alpha1.HostUnhealthy
	survey := f.Probe.Survey
	switch failure := f.backoff(profile.Install, profile.Join); {
	case f.Class == nil:
		return stepf(Wait, pending, v1alpha1.ReasonNoNodeClass, "no SSHNodeClass selects the host")
	case f.Release == nil:
		return stepf(Wait, pending, v1alpha1.ReasonNodeClassNotReady, "SSHNodeClass %s has no accepted profile", f.Class.Name)
	case f.NameTaken:
		return stepf(Wait, unhealthy, v1alpha1.ReasonNodeNameTaken, "another machine is Node %s; delete that Node, or give this host another nodeName", pool.NodeName(f.Host))
	case survey.PodProcesses > 0 || len(survey.PodMounts) > 0:
		return stepf(Wait, unhealthy, v1alpha1.ReasonPodLeftovers, "%s; clean them up, or reboot the host", Leftovers(survey))
	case unfit(f) != "":
		return stepf(Wait, unhealthy, v1alpha1.ReasonUnfit, "%s", unfit(f))
	case installNeed(f) == "" && f.Probe.Unfit != "":
		return stepf(Wait, unhealthy, v1alpha1.ReasonUnfit, "%s", f.Probe.Unfit)
	case failure != nil:
		return waitOut(unhealthy, failure)
	case installNeed(f) == "":
		return whileWarm(f)
	case survey.Containers > 0 && !installed(f):
		return stepf(Wait, unhealthy, v1alpha1.ReasonBusy, "the host runs containers (%d), so the profile is not installed; stop them, or delete the SSHHost", survey.Containers)
	case f.suspended():
		return stepf(Wait, pending, v1alpha1.ReasonSuspended, "%s would be installed, but the node class is suspended", f.Release.Profile)
	}
	return stepf(Install, v1alpha1.HostInstalling, v1alpha1.ReasonInstalling, "installing %s: %s", f.Release.Profile, installNeed(f))
}

// whileWarm is the step for a host that has its class's install.
func whileWarm(f Facts) Step {
	switch {
	case f.Probe.UnreachableAPI != nil:
		return stepf(Wait, v1alpha1.HostUnhealthy, v1alpha1.ReasonAPIServerUnreachable, "from the host: %v", f.Probe.UnreachableAPI)
	case f.Release.Identity == v1alpha1.IdentityReported && f.Host.Status.ProviderID == "":
		return Step{Do: AskProviderID}
	case marksAreStale(f):
		return Step{Do: RenewMarks}
	case pool.TestJoinDue(f.Class, f.Host) && f.suspended():
		return stepf(Wait, v1alpha1.HostPending, v1alpha1.ReasonSuspended, "the host needs a test join, but the node class is suspended")
	case pool.TestJoinDue(f.Class, f.Host):
		return stepf(BeginTest, v1alpha1.HostClaimed, v1alpha1.ReasonTestJoin, "running a test join with %s", f.Release.Profile)
	}
	return stepf(Wait, v1alpha1.HostAvailable, v1alpha1.ReasonAvailable, "installed, and out of the cluster")
}

// installNeed returns why the host must be installed, or "".
func installNeed(f Facts) string {
	status, survey := f.Host.Status, f.Probe.Survey
	switch lost := LostKeeps(survey, status.AbsentKeeps); {
	case status.InstallKey == "":
		return "the host has no valid install"
	case status.InstallKey != f.Release.InstallKey:
		return "the profile's version or params have changed"
	case survey.Marks.Install != status.InstallKey || survey.Marks.Cluster != f.ClusterID:
		return "the install's marker file is missing from the host"
	case len(lost) > 0:
		return "the host has lost " + strings.Join(lost, ", ")
	}
	return ""
}
