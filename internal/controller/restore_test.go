package controller_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// setStatus puts another status in the place of a host's, as a restore does.
func (s *scene) setStatus(m *machine, status v1alpha1.SSHHostStatus) {
	s.Helper()
	check(s.T, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		host := s.host(m)
		host.Status = status
		return admin.Status().Update(s.Context(), host)
	}))
}

func (s *scene) forceDelete(object client.Object) {
	s.Helper()
	s.delete(object)
	check(s.T, client.IgnoreNotFound(admin.Patch(s.Context(), object, noFinalizers)))
}

// deleteRevisions deletes all that is stored of the scene's profile.
func (s *scene) deleteRevisions() {
	s.Helper()
	var list appsv1.ControllerRevisionList
	check(s.T, admin.List(s.Context(), &list, client.InNamespace(namespace)))
	for _, revision := range list.Items {
		if strings.HasPrefix(revision.Annotations[v1alpha1.Group+"/profile"], s.name) {
			s.delete(&revision)
		}
	}
}

func TestLostStatusIsRebuilt(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(s *scene, m *machine, earlier v1alpha1.SSHHostStatus){
		"none":  func(s *scene, m *machine, _ v1alpha1.SSHHostStatus) { s.setStatus(m, v1alpha1.SSHHostStatus{}) },
		"stale": func(s *scene, m *machine, earlier v1alpha1.SSHHostStatus) { s.setStatus(m, earlier) },
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			hosts := s.warm(2)
			busy, idle := hosts[0], hosts[1]
			earlier := map[*machine]v1alpha1.SSHHostStatus{busy: s.host(busy).Status, idle: s.host(idle).Status}
			claim := s.addClaim("claim")
			before := s.awaitHost(busy, v1alpha1.HostInUse, "InUse").Status
			pod := s.addPod("app", busy.name)
			s.setProfile(profileText(s.name, "1.0.1"))
			s.awaitClass(v1alpha1.ConditionReady, "Ready", "1.0.1")
			s.awaitOut(idle)

			for m, status := range earlier {
				lose(s, m, status)
			}
			s.awaitEvent(busy.name, "Restored", claim.Name)
			s.await("the busy host is as it was", func() bool {
				now := s.host(busy).Status
				return now.State == v1alpha1.HostInUse && now.InstallKey == before.InstallKey && now.Revision == before.Revision && now.ProviderID == before.ProviderID
			})
			s.awaitOut(idle)
			s.wantCalls(idle, slices.Concat(installs("1.0.0"), testJoin("1.0.0"), testJoin("1.0.1"))...)
			s.wantCalls(busy, "install 1.0.0", "leave 1.0.0", "join 1.0.0")
			if get[corev1.Pod](s, pod.Namespace, pod.Name) == nil || s.node(busy).Spec.Unschedulable || s.claim(claim.Name).DeletionTimestamp != nil {
				t.Error("the pod, the Node or the claim was disturbed")
			}

			s.delete(claim)
			s.awaitOut(busy)
			s.wantCalls(busy, "install 1.0.0", "leave 1.0.0", "join 1.0.0", "leave 1.0.0")
		})
	}
}

func TestHostThatIsRestoredBeforeItsClassKeepsItsInstall(t *testing.T) {
	s := parallel(t)
	m := s.warm(1)[0] // It has never joined, so it lacks a keep.
	s.delete(s.class())
	s.await("the class is gone", func() bool { return s.class() == nil })
	s.awaitHost(m, v1alpha1.HostPending, "NoNodeClass")
	s.setStatus(m, v1alpha1.SSHHostStatus{})
	s.await("the install is restored", func() bool { return s.host(m).Status.InstalledProfile != "" })
	s.addClass()
	s.awaitOut(m)
	s.wantCalls(m, installs("1.0.0")...)
}

func TestNodeClaimWithoutStatusKeepsItsHost(t *testing.T) {
	s := alone(t)
	m, claim := s.joined()
	spare := s.addHost("0")
	s.awaitOut(spare)
	id := s.node(m).Spec.ProviderID
	check(t, running.stop())
	s.setStatus(m, v1alpha1.SSHHostStatus{})
	s.patchStatus(claim, "null")
	restart(t)
	s.await("the claim has its Node again", func() bool { return s.claim(claim.Name).Status.ProviderID == id })
	s.awaitHost(m, v1alpha1.HostInUse, "InUse")
	s.wantCalls(m, "install 1.0.0", "leave 1.0.0", "join 1.0.0")
	s.wantCalls(spare, "install 1.0.0", "leave 1.0.0")
}

func TestTokenIsRevokedWhenAClaimIsRestoredDuringItsJoin(t *testing.T) {
	s := parallel(t)
	m := s.warm(1)[0]
	m.change(nowhere)
	claim := s.addClaim("claim")
	s.awaitHost(m, v1alpha1.HostClaimed, "Registering")
	s.await("the claim is launched", func() bool { return s.claim(claim.Name).Status.ProviderID != "" })
	s.wantTokens(m, 1)
	status := s.host(m).Status
	status.ProviderID = ""
	s.setStatus(m, status)
	s.awaitEvent(m.name, "Restored", claim.Name)
	s.delete(claim)
	s.awaitOut(m)
}

func TestPinOfAHostInUseOutlastsItsStatus(t *testing.T) {
	s := parallel(t)
	m, _ := s.joined()
	m.change(func(st *state) { st.hostKey = "SHA256:another" })
	s.setStatus(m, v1alpha1.SSHHostStatus{})
	s.await("the new key is refused", func() bool { return says(s.host(m).Status.Conditions, v1alpha1.ConditionReachable, "HostKeyMismatch") })

	s.patchStatus(s.host(m), `{"hostKeyFingerprint":null}`)
	s.awaitEvent(m.name, "HostKeyUnpinned", "SHA256:another is now pinned instead of SHA256:"+m.name)
}

func TestReportedIDIsAskedForAgain(t *testing.T) {
	s := parallel(t)
	s.addClass(s.reportingIDs())
	m := s.addHost("a", func(st *state) { st.reportedID = "eks-hybrid:///" + s.name })
	s.awaitOut(m)
	s.setStatus(m, v1alpha1.SSHHostStatus{})
	if id := s.awaitHost(m, v1alpha1.HostAvailable, "").Status.ProviderID; id != m.now().reportedID {
		t.Errorf("the providerID is %q", id)
	}
	s.wantCalls(m, "install 1.0.0", "leave 1.0.0")
}

func TestClaimedHostWhoseAgentIsOffJoinsAgain(t *testing.T) {
	s := parallel(t)
	m, claim := s.joined()
	s.heartbeat(m, true)
	m.change(func(st *state) { st.running, st.enabled = false, false })
	s.awaitHost(m, v1alpha1.HostInUse, "AgentOff", kubelet)
	s.heartbeat(m, false)
	s.await("the kubelet runs", func() bool { return m.now().running })
	if ref := s.awaitHost(m, v1alpha1.HostInUse, "InUse").Status.ClaimRef; ref.UID != claim.UID {
		t.Errorf("it serves %+v", ref)
	}

	// As after a restore of etcd from before a leave and a newer install.
	m.change(func(st *state) { st.running, st.enabled, st.survey.Marks.Install = false, false, "newer" })
	s.awaitEvent(m.name, "Released", "the node agent is stopped and disabled")
	s.awaitOut(m)
}

func TestZombieWithPodsIsDrainedFirst(t *testing.T) {
	s := parallel(t)
	m := s.warm(1)[0]
	pod := s.addPod("app", m.name, doNotDisrupt)
	s.awaitPodsSeen()
	m.change(down(runtime.Unreachable)) // No probe is to see the kubelet before the controller can see the Node with its pod.
	s.rise(m)
	s.await("the controller knows the Node", func() bool { return s.host(m).Status.NodeName == m.name })
	m.change(mended)
	s.awaitHost(m, v1alpha1.HostLeaving, "Draining", pod.Name)
	if s.letProbesPass(m); !m.now().running || !s.node(m).Spec.Unschedulable {
		t.Fatal("the kubelet was stopped under a pod, or the Node takes more")
	}
	s.patch(pod, `{"metadata":{"annotations":null}}`)
	s.awaitOut(m)
}

func TestNodeOutlastsItsSSHHost(t *testing.T) {
	s := alone(t) // It counts the cluster's orphans.
	m, claim := s.joined()
	s.heartbeat(m, true)
	check(t, running.stop())
	s.forceDelete(s.host(m))
	restart(t)
	s.awaitEvent(m.name, "NodeOrphaned", "create the SSHHost again")
	s.await("the metric counts it", func() bool { return metric("kpssh_orphaned_nodes") >= 1 })
	s.delete(claim)
	s.await("only its finalizer holds the Node", func() bool { return slices.Equal(s.node(m).Finalizers, []string{pool.Finalizer}) })

	s.enrol(m)
	s.awaitOut(m)
	s.wantCalls(m, "install 1.0.0", "leave 1.0.0", "join 1.0.0", "leave 1.0.0")
}

func TestHostsLeaveAfterTheirRevisionAndClassAreLost(t *testing.T) {
	restored, lost := alone(t), alone(t)
	a, _ := restored.joined()
	b, _ := lost.joined()
	check(t, running.stop())
	lost.delete(&corev1.ConfigMap{ObjectMeta: lost.meta(namespace, "")})
	for _, s := range []*scene{restored, lost} {
		s.deleteRevisions()
		s.forceDelete(s.class())
	}
	restart(t)
	for s, m := range map[*scene]*machine{restored: a, lost: b} {
		s.awaitHost(m, v1alpha1.HostPending, "NoNodeClass")
		if !m.now().off() || s.node(m) != nil {
			t.Errorf("%s is still on, or has its Node", m.name)
		}
	}
	restored.wantCalls(a, "install 1.0.0", "leave 1.0.0", "join 1.0.0", "leave 1.0.0")
	lost.wantCalls(b, "install 1.0.0", "leave 1.0.0", "join 1.0.0", "switch off")
}

func TestUnmarkedHostIsUntouchedAfterItsInstallIsCutOffAndTheRevisionLost(t *testing.T) {
	s := alone(t)
	s.addClass()
	m := s.addHost("a", func(st *state) {
		st.enabled, st.unconfigured = true, true
		st.fails = func(ctx context.Context, call string) error {
			if call == "read refusals" {
				<-ctx.Done()
			}
			return ctx.Err()
		}
	})
	s.awaitHost(m, v1alpha1.HostInstalling, "Installing")
	check(t, running.stop())
	s.delete(&corev1.ConfigMap{ObjectMeta: s.meta(namespace, "")})
	s.deleteRevisions()
	s.forceDelete(s.class())
	restart(t)
	s.wantUntouched(m)
	s.awaitHost(m, v1alpha1.HostPending, "NoNodeClass")
}
