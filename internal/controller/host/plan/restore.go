package plan

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// The status is a cache. This file rebuilds it from the NodeClaims, the Nodes
// and the marks on the machines, and keeps those fit to rebuild it from.

// LostClaim returns a NodeClaim that the host serves although its status does not say so, or nil.
func (f Facts) LostClaim() (lost *karpv1.NodeClaim) {
	if f.Claim != nil && f.predatesJoin() {
		return f.Claim
	}
	for _, claim := range f.Claims {
		switch id := f.providerIDOf(claim); {
		case id == "", f.claimed() && f.Host.Status.ClaimRef.UID == claim.UID && id == f.Host.Status.ProviderID:
		case f.Node != nil && f.Node.Spec.ProviderID == id:
			return claim
		case lost == nil || lost.CreationTimestamp.Before(&claim.CreationTimestamp):
			lost = claim
		}
	}
	return lost
}

// predatesJoin reports whether the status has yet to begin a join whose Node Karpenter has already opened to pods.
func (f Facts) predatesJoin() bool {
	ref := f.Host.Status.ClaimRef
	unbegun := !f.Host.Status.LeaveOwed && ref.EndedAt == nil && !ref.Failed
	initialized, _ := conditionOf(f.Claim, karpv1.ConditionTypeInitialized)
	return unbegun && initialized && f.wanted() && f.Node != nil && f.Node.Spec.ProviderID == f.Claim.Status.ProviderID
}

// providerIDOf also serves a NodeClaim that was restored without its status.
func (f Facts) providerIDOf(claim *karpv1.NodeClaim) string {
	if claim.Status.ProviderID == "" && f.Node != nil {
		return f.Node.Spec.ProviderID
	}
	return claim.Status.ProviderID
}

// restoreClaim comes before any probe, so that the first connection has the pins of the last.
func restoreClaim(f Facts, status *v1alpha1.SSHHostStatus) {
	claim, replaced := f.LostClaim(), cmp.Or(status.ClaimRef, &v1alpha1.ClaimReference{})
	status.ClaimRef = &v1alpha1.ClaimReference{
		Name: claim.Name, UID: claim.UID, ClaimedAt: claim.CreationTimestamp,
		TokenID:      replaced.TokenID, // Nothing else knows of the token, to revoke it.
		InstanceType: claim.Labels[corev1.LabelInstanceTypeStable], Zone: claim.Labels[corev1.LabelTopologyZone], CapacityType: claim.Labels[pool.LabelCapacityType],
	}
	status.NodeClass, status.ProviderID = claim.Spec.NodeClassRef.Name, f.providerIDOf(claim)
	status.LeaveOwed, status.InstallBaseline, status.TakingOver, status.LastFailure = true, "", false, nil
	// The host was fit to be claimed since.
	status.VoidInstallKey, status.TestJoinOwed, status.Reboot = "", false, nil
	if pool.OpenUpkeep(f.Host) != nil {
		status.Upkeep = nil
	}
	status.InstalledProfile = cmp.Or(claim.Status.ImageID, status.InstalledProfile)

	record := pool.RecordIn(claim.Annotations)
	status.Revision, status.MachineID = cmp.Or(record.Revision, f.LeaveRevision()), cmp.Or(record.MachineID, status.MachineID)
	if record.HostKey != "" {
		status.HostKeyFingerprint, status.JumpHostKeys = record.HostKey, record.JumpHostKeys
	}
	if status.ObservedArch == "" {
		status.ObservedArch, status.ObservedCapacity = claim.Labels[corev1.LabelArchStable], claim.Status.Capacity.DeepCopy()
		status.ObservedGPU = claim.Labels[v1alpha1.LabelGPUName]
	}
	if f.Node != nil && f.Node.Spec.ProviderID == status.ProviderID {
		info := f.Node.Status.NodeInfo
		status.MachineID, status.BootID, status.ClaimRef.JoinedAt = cmp.Or(info.MachineID, status.MachineID), info.BootID, pool.Stamp(f.Now)
	}
	if initialized, _ := conditionOf(claim, karpv1.ConditionTypeInitialized); initialized {
		status.ClaimRef.ReadyAt = pool.Stamp(f.Now)
	}
}

// recordIsStale reports whether the NodeClaim lacks what [restoreClaim] would need.
func recordIsStale(f Facts) bool {
	return f.Claim.Status.ProviderID != "" && f.Host.Status.HostKeyFingerprint != "" &&
		f.Claim.Annotations[pool.AnnotationRecord] != pool.RecordOf(f.Host).String()
}

// installIsLost reports whether the machine's marks tell of a finished install that the status lacks.
func installIsLost(f Facts) bool {
	status, marks := &f.Host.Status, &f.Probe.Survey.Marks
	return marks.Cluster == f.ClusterID && marks.Install != "" && marks.Install != status.InstallKey && (f.sawKeeps() || status.Revision == "") &&
		marks.Install != status.VoidInstallKey && (f.claimed() || !status.LeaveOwed) && cmp.Or(marks.Revision, f.LeaveRevision()) != "" &&
		cmp.Or(marks.Host, f.Host.Name) == f.Host.Name && cmp.Or(marks.Node, pool.NodeName(f.Host)) == pool.NodeName(f.Host)
}

// sawKeeps reports whether the probe can tell which keeps only a join will make. One with no profile cannot.
func (f Facts) sawKeeps() bool { return f.Probe.Units != nil || f.claimed() }

// restoreInstall takes two turns if the probe had no profile. The first restores the revision to probe with.
func restoreInstall(f Facts, status *v1alpha1.SSHHostStatus) {
	marks := f.Probe.Survey.Marks
	if f.sawKeeps() {
		status.InstallKey, status.VoidInstallKey, status.AbsentKeeps = marks.Install, "", f.Probe.Survey.MissingKeeps
	}
	if f.claimed() {
		status.InstalledProfile = cmp.Or(status.InstalledProfile, marks.Profile) // The claim knows best what it joined with.
		return
	}
	// Marks that 0.1.0 wrote have only the key, which starts with the profile's name and series.
	series, _, _ := strings.Cut(marks.Install, "/")
	if f.Release != nil && f.Release.InstallKey == marks.Install {
		series = f.Release.Profile
	}
	status.Revision, status.InstalledProfile, status.ProviderID = cmp.Or(marks.Revision, f.LeaveRevision()), cmp.Or(marks.Profile, series), ""
}

// BareMarks returns the marks of a machine that is this host's, and has no finished install.
func (f Facts) BareMarks() runtime.Marks {
	return runtime.Marks{Cluster: f.ClusterID, Host: f.Host.Name}
}

// MustMarkBeforeLeave reports whether the machine must first be marked as this
// host's, so that it is known whose leave is owed should this one be cut off.
func (f Facts) MustMarkBeforeLeave() bool {
	if f.claimed() || f.reclaiming() {
		return false
	}
	marks := &f.Probe.Survey.Marks
	return marks.Cluster == "" || cmp.Or(marks.Host, f.Host.Name) != f.Host.Name
}

// MarksOf returns the marks of a machine that has a finished install.
func (f Facts) MarksOf(install, profile, revision string, units []string) runtime.Marks {
	marks := f.BareMarks()
	marks.Node, marks.Install, marks.Profile, marks.Revision, marks.Units = pool.NodeName(f.Host), install, profile, revision, strings.Join(units, " ")
	return marks
}

// CurrentMarks returns the marks that the probed machine should have.
func (f Facts) CurrentMarks() runtime.Marks {
	return f.MarksOf(f.Probe.Survey.Marks.Install, f.Host.Status.InstalledProfile, f.Host.Status.Revision, f.Probe.Units)
}

// marksAreStale is asked only of a host that is otherwise at rest.
func marksAreStale(f Facts) bool {
	return f.Probe.Units != nil && !f.Probe.Unwritable && !f.suspended() && f.Probe.Survey.Marks != f.CurrentMarks()
}
