package plan

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) *metav1.Time { return pool.Stamp(now.Add(-d)) }

// A given is one way in which a case differs from a warm, idle host that was just probed.
type given func(*Facts)

func warm() Facts {
	return Facts{
		Now: now, Inputs: "inputs",
		Settings: Settings{
			ClusterID: "ours", ProbeInterval: 30 * time.Second, RegistrationTimeout: 5 * time.Minute, InitializationTimeout: 15 * time.Minute, OwnNode: "own",
		},
		Host: &v1alpha1.SSHHost{ObjectMeta: metav1.ObjectMeta{Name: "h", Annotations: map[string]string{}}, Status: v1alpha1.SSHHostStatus{
			State: v1alpha1.HostAvailable, InstalledProfile: "p@1.0.0", Revision: "sha256:1", InstallKey: "key",
		}},
		Class:   &v1alpha1.SSHNodeClass{},
		Release: &v1alpha1.Release{Profile: "p@1.0.0", InstallKey: "key"},
		Probe: &Probe{Units: []string{"kubelet.service"}, Survey: runtime.Survey{Marks: runtime.Marks{
			Cluster: "ours", Install: "key", Host: "h", Node: "h", Profile: "p@1.0.0", Revision: "sha256:1", Units: "kubelet.service",
		}}},
		Lease: &Lease{Duration: 40 * time.Second},
	}
}

func fresh(f *Facts)          { f.Host.Status, f.Probe.Survey.Marks = v1alpha1.SSHHostStatus{}, runtime.Marks{} }
func unmarked(f *Facts)       { f.Probe.Survey.Marks = runtime.Marks{} }
func unprobed(f *Facts)       { f.Probe, f.ProbeDue = nil, true }
func restarted(f *Facts)      { f.Probe, f.ProbeDue, f.Settling = nil, true, true }
func isMember(f *Facts)       { f.Probe.Member = "the kubelet runs" }
func unitOn(f *Facts)         { f.Probe.Survey.UnitsOn = []string{"containerd.service"} }
func revisionLost(f *Facts)   { f.Probe.RevisionLost = true }
func hasContainer(f *Facts)   { f.Probe.Survey.Containers = 1 }
func owes(f *Facts)           { f.Host.Status.LeaveOwed = true }
func deleted(f *Facts)        { f.Host.DeletionTimestamp = ago(0) }
func suspend(f *Facts)        { f.Class.Spec.Suspend = true }
func classless(f *Facts)      { f.Class, f.Release = nil, nil }
func newRelease(f *Facts)     { f.Release.InstallKey = "other" }
func hasNode(f *Facts)        { f.Node = &corev1.Node{Spec: corev1.NodeSpec{ProviderID: "id"}} }
func nodeDeleted(f *Facts)    { f.Node.DeletionTimestamp = ago(0) }
func cordoned(f *Facts)       { f.Node.Spec.Unschedulable = true }
func hasPods(f *Facts)        { f.Pods = make([]corev1.Pod, 1) }
func checkFails(f *Facts)     { f.Probe.Err = errors.New("exit 127") }
func claimGone(f *Facts)      { f.Claim = nil }
func claimDeleted(f *Facts)   { f.Claim.DeletionTimestamp = ago(0) }
func leaving(f *Facts)        { f.Host.Status.State = v1alpha1.HostLeaving }
func hasToken(f *Facts)       { f.Host.Status.ClaimRef.TokenID = "abcdef" }
func unidentified(f *Facts)   { f.Host.Status.ProviderID, f.NodeIPs = "", []string{"192.0.2.1"} }
func heartbeats(f *Facts)     { f.Lease.Renewed = now }
func linkCut(f *Facts)        { f.Zone = pool.ZoneHealth{Hosts: 9, Unreachable: 2} }
func registered(f *Facts)     { f.Node.Finalizers = append(f.Node.Finalizers, karpv1.TerminationFinalizer) }
func asks(key string) given   { return func(f *Facts) { f.Host.Annotations[key] = "true" } }
func all(list ...given) given { return func(f *Facts) { apply(f, list) } }

func apply(f *Facts, list []given) {
	for _, g := range list {
		g(f)
	}
}

func sshFails(reason runtime.SSHReason, since time.Duration) given {
	return func(f *Facts) {
		f.Probe, f.Host.Status.UnreachableSince = &Probe{Err: &runtime.SSHError{Reason: reason, Err: errors.New("ssh")}}, ago(since)
	}
}

func failed(phase, inputs string, retryIn time.Duration) given {
	return func(f *Facts) {
		f.Host.Status.LastFailure = &v1alpha1.Failure{Phase: phase, Reason: "Failed", Inputs: inputs, RetryAt: *ago(-retryIn)}
	}
}

func rebooting(since time.Duration) given {
	return func(f *Facts) { f.Host.Status.Reboot = &v1alpha1.Reboot{Since: ago(since), Sent: true} }
}

func installCutOff(f *Facts) { Begin(*f, Step{Do: Install}, f.Host) }

func claimed(f *Facts) {
	f.Host.Status.State, f.Host.Status.ProviderID = v1alpha1.HostClaimed, "id"
	f.Host.Status.ClaimRef, f.Claim = &v1alpha1.ClaimReference{ClaimedAt: *ago(0)}, &karpv1.NodeClaim{}
}

func joined(since time.Duration) given {
	return all(claimed, owes, func(f *Facts) {
		f.Host.Status.ClaimRef.JoinedAt, f.Probe.Survey.UnitsOn = ago(since), f.Probe.Units
	})
}

func left(f *Facts) {
	f.Host.Status.LeaveOwed, f.Host.Status.ClaimRef.EndedAt, f.Probe.Survey.UnitsOn = false, ago(0), nil
}

func heldNode(f *Facts) {
	hasNode(f)
	f.Node.Finalizers, f.Node.Labels = []string{pool.Finalizer}, map[string]string{v1alpha1.LabelManaged: "true"}
}

func inUse(f *Facts) {
	all(joined(time.Hour), heldNode, registered)(f)
	f.Host.Status.State, f.Host.Status.ClaimRef.ReadyAt = v1alpha1.HostInUse, ago(time.Hour)
}

func TestNext(t *testing.T) {
	silent := sshFails(runtime.Unreachable, time.Hour)
	takeover, forget := asks(v1alpha1.AnnotationTakeover), asks(v1alpha1.AnnotationForget)
	released := all(inUse, leaving, claimDeleted)
	for name, c := range map[string]struct {
		given given
		do    Action
		// shows is the state and the reason, or the start of them.
		shows string
	}{
		"warm":                              {all(), Wait, "Available"},
		"rebooting":                         {all(silent, rebooting(14*time.Minute)), Wait, "Maintenance Rebooting"},
		"not back from a reboot":            {all(silent, rebooting(15*time.Minute)), FailReboot, ""},
		"still in the boot that was to end": {rebooting(15 * time.Minute), FailReboot, ""},
		"probe due":                         {unprobed, ProbeHost, ""},
		"restart spreads probes":            {restarted, Wait, ""},
		"restart with a Node":               {all(restarted, hasNode), ProbeHost, ""},
		"restart of a new host":             {all(fresh, restarted), ProbeHost, ""},
		"new host":                          {fresh, Install, "Installing"},
		"new host, no class":                {all(fresh, classless), Wait, "Pending NoNodeClass"},
		"new host, suspended":               {all(fresh, suspend), Wait, "Pending Suspended"},
		"new host with a unit on":           {all(fresh, unitOn), Install, "Installing"},
		"new host with containers":          {all(fresh, hasContainer), Wait, "Unhealthy Busy"},
		"own host with containers":          {all(newRelease, hasContainer), Install, ""},
		"owed leave, back as a Node":        {all(owes, isMember, hasNode, suspend), Leave, "Leaving Zombie"},
		"new release":                       {newRelease, Install, "Installing"},
		"lost marker":                       {unmarked, Install, "Installing"},
		"lost keeps":                        {func(f *Facts) { f.Probe.Survey.MissingKeeps = []string{"/k"} }, Install, "Installing"},
		"keeps that only a join make": {func(f *Facts) {
			f.Probe.Survey.MissingKeeps, f.Host.Status.AbsentKeeps = []string{"/k"}, []string{"/k"}
		}, Wait, "Available"},
		"backing off":                 {all(fresh, failed("install", "inputs", time.Second)), Wait, "Unhealthy Failed"},
		"back-off over":               {all(fresh, failed("install", "inputs", 0)), Install, ""},
		"back-off, inputs changed":    {all(fresh, failed("install", "old", time.Hour)), Install, ""},
		"owed leave comes first":      {all(owes, newRelease, failed("install", "inputs", time.Hour)), Leave, "Leaving LeaveOwed"},
		"owed leave, suspended":       {all(owes, suspend), Leave, ""},
		"owed leave, check fails":     {all(owes, checkFails), Leave, ""},
		"owed leave, machine swapped": {all(owes, unmarked, isMember), Wait, "Unhealthy ForeignMember"},
		"owed leave, other's mark":    {all(owes, func(f *Facts) { f.Probe.Survey.Marks.Cluster = "theirs" }), Wait, "Unhealthy ForeignCluster"},

		"install cut off":                    {all(fresh, unitOn, installCutOff), Settle, ""},
		"install cut off, a unit came on":    {all(fresh, installCutOff, unitOn), Leave, "Leaving LeaveOwed"},
		"install cut off, other units asked": {all(fresh, installCutOff, revisionLost, unitOn), Settle, ""},
		"the same on a marked host":          {all(installCutOff, revisionLost, unitOn), Leave, "Leaving LeaveOwed"},
		"owed leave, mark and revision lost": {all(owes, unmarked, revisionLost), Leave, "Leaving LeaveOwed"},

		"zombie with a Node":             {all(isMember, hasNode, hasPods), Leave, "Leaving Zombie"},
		"zombie with no Node":            {isMember, Leave, "Leaving Zombie"},
		"zombie by a unit alone":         {unitOn, Leave, "Leaving Zombie"},
		"zombie in maintenance":          {all(isMember, asks(v1alpha1.AnnotationMaintenance)), Leave, "Leaving Zombie"},
		"zombie being deleted":           {all(isMember, deleted), Leave, "Leaving Zombie"},
		"zombie with no class":           {all(isMember, classless), Leave, "Leaving Zombie"},
		"zombie, suspended":              {all(isMember, suspend), Wait, "Unhealthy Suspended"},
		"zombie, suspended, deleted":     {all(isMember, suspend, deleted), Leave, "Leaving Zombie"},
		"zombie, check fails":            {all(unitOn, checkFails), Leave, "Leaving Zombie"},
		"zombie, check fails, deleted":   {all(unitOn, checkFails, deleted), Leave, "Leaving Zombie"},
		"zombie, check fails, suspended": {all(unitOn, checkFails, suspend), Wait, "Unhealthy ProbeFailed"},
		"stranger's unit, check fails":   {all(fresh, unitOn, checkFails), Wait, "Unhealthy ProbeFailed"},
		"Node, suspended, deleted":       {all(hasNode, suspend, deleted), RemoveNode, ""},
		"zombie, leave backing off":      {all(isMember, failed("leave", "inputs", time.Hour)), Wait, "Unhealthy Failed"},
		"zombie runs the controller":     {all(isMember, hasNode, func(f *Facts) { f.Node.Name = "own" }), Wait, "Unhealthy ProtectedNode"},
		"stranger's member":              {all(fresh, isMember), Wait, "Unhealthy ForeignMember"},
		"Node of no member":              {hasNode, RemoveNode, "Leaving"},
		"Node of a stranger, no member":  {all(fresh, hasNode), Wait, "Unhealthy NodeExists"},
		"Node, check fails":              {all(hasNode, checkFails), Wait, "Unhealthy ProbeFailed"},
		"Node of a dead idle host":       {all(hasNode, silent), GiveUp, "Unhealthy Dead"},
		"Node of a host given up":        {all(hasNode, silent, owes), RemoveNode, ""},
		"Node of a dead stranger":        {all(fresh, hasNode, silent), Wait, "Unhealthy Unreachable"},
		"a twin's test join": {all(fresh, isMember, hasNode, func(f *Facts) {
			f.Twin, f.Node.Annotations = "twin", map[string]string{AnnotationCordoned: "true"}
		}), Wait, "Unhealthy DuplicateHost"},
		"left, and another join's Node": {all(released, left, unprobed, func(f *Facts) { f.Node.Spec.ProviderID = "other" }), ProbeHost, ""},
		"enrolled and empty":            {all(fresh, isMember, hasNode), TakeOver, "Leaving Draining"},
		"enrolled, empty and cordoned":  {all(fresh, isMember, hasNode, cordoned), Leave, "Leaving Zombie"},
		"enrolled and busy":             {all(fresh, isMember, hasNode, hasPods), Wait, "Unhealthy TakeoverNeeded"},
		"takeover":                      {all(fresh, isMember, hasNode, hasPods, takeover), TakeOver, "Leaving Draining"},

		"deleted":                            {deleted, LetGo, ""},
		"deleted, unreachable":               {all(deleted, silent), LetGo, ""},
		"deleted, unreachable, owes":         {all(deleted, silent, owes), Wait, "Unhealthy Unreachable"},
		"deleted, owes, forgotten":           {all(deleted, silent, owes, forget), LetGo, ""},
		"forgotten but able to leave":        {all(deleted, owes, forget), Leave, ""},
		"maintenance":                        {all(newRelease, asks(v1alpha1.AnnotationMaintenance)), Wait, "Maintenance"},
		"maintenance, switched off":          {all(silent, asks(v1alpha1.AnnotationMaintenance)), Wait, "Maintenance Unreachable"},
		"maintenance is false":               {func(f *Facts) { f.Host.Annotations[v1alpha1.AnnotationMaintenance] = "false" }, Wait, "Available"},
		"uninstall":                          {asks(v1alpha1.AnnotationUninstall), Uninstall, "Maintenance"},
		"uninstall, never installed":         {all(fresh, asks(v1alpha1.AnnotationUninstall)), Wait, "Maintenance Uninstalled"},
		"claimed":                            {all(claimed, unprobed), Join, "Claimed"},
		"claimed, release has moved on":      {all(claimed, newRelease), DropClaim, ""},
		"join cut off, release too":          {all(claimed, owes, newRelease), Join, "Claimed"},
		"claimed, claim deleted":             {all(claimed, claimDeleted), Wait, "Leaving"},
		"released, a zombie before the join": {all(claimed, claimDeleted, leaving, heldNode), Leave, ""},
		"released before the join":           {all(claimed, claimDeleted, leaving), EndClaim, ""},
		"registering keeps its token":        {all(joined(0), hasToken), Wait, "Claimed Registering"},
		"registration times out":             {joined(5 * time.Minute), FailJoin, ""},
		"Node is held first":                 {all(joined(0), hasNode, hasToken), HoldNode, ""},
		"registered":                         {all(joined(0), heldNode, hasToken), RevokeToken, ""},
		"initializing":                       {all(joined(14*time.Minute), heldNode), Wait, "InUse Initializing"},
		"initialization times out":           {all(joined(15*time.Minute), heldNode), FailJoin, ""},
		"adopting, other IP":                 {all(joined(0), heldNode, unidentified), Wait, "Claimed Registering"},
		"adopting times out":                 {all(joined(0), unidentified, func(f *Facts) { f.Now = now.Add(4 * time.Minute) }), FailJoin, ""},

		"in use":                          {all(inUse, newRelease), Wait, "InUse"},
		"in use, probe due":               {all(inUse, unprobed), ProbeHost, ""},
		"in use, briefly silent":          {all(inUse, sshFails(runtime.Unreachable, 29*time.Minute)), Wait, "InUse"},
		"in use, dead":                    {all(inUse, silent), GiveUp, "Leaving Dead"},
		"in use, dead by an old probe":    {all(inUse, silent, func(f *Facts) { f.ProbeDue = true }), ProbeHost, ""},
		"in use, kubelet alive":           {all(inUse, silent, heartbeats), Wait, "InUse"},
		"in use, link cut":                {all(inUse, silent, linkCut), Wait, "InUse"},
		"in use, never given up":          {all(inUse, silent, func(f *Facts) { f.Class.Spec.UnreachableTimeout = "Never" }), Wait, "InUse"},
		"in use, bad key":                 {all(inUse, sshFails(runtime.AuthenticationFailed, time.Hour)), Wait, "InUse"},
		"in use, bad pin":                 {all(inUse, sshFails(runtime.HostKeyMismatch, time.Hour)), Wait, "InUse"},
		"in use, silent before reboot":    {all(inUse, silent, restarted), Wait, "InUse"},
		"in use, class gone":              {all(inUse, classless), DropClaim, ""},
		"in use, Node gone":               {all(inUse, func(f *Facts) { f.Node = nil }), DropClaim, ""},
		"claim gone":                      {all(inUse, claimGone), DrainNode, ""},
		"claim gone, draining":            {all(inUse, claimGone, nodeDeleted), Wait, "InUse Draining"},
		"claim gone, drained":             {all(inUse, claimGone, heldNode, nodeDeleted), Wait, "Leaving"},
		"released":                        {all(released, unprobed), Leave, "Leaving"},
		"released, locked out":            {all(released, silent, heartbeats), Wait, "Leaving Unreachable"},
		"left":                            {all(released, left), RemoveNode, ""},
		"given up":                        {all(released, left, owes, silent), RemoveNode, ""},
		"given up before a restart":       {all(released, left, owes, restarted), ProbeHost, ""},
		"given up, but SSH answers":       {all(released, left, owes), ReopenClaim, "Leaving"},
		"given up, but its kubelet lives": {all(released, left, owes, silent, heartbeats), ReopenClaim, "Leaving"},
		"given up, all gone":              {all(released, left, owes, restarted, claimGone, func(f *Facts) { f.Node = nil }), Unclaim, ""},
		"forgotten in use":                {all(released, left, owes, deleted, forget, sshFails(runtime.AuthenticationFailed, 0)), RemoveNode, ""},
		"left, a new Node":                {all(released, left, hasNode), ReopenClaim, "Leaving"},
		"left, Node going":                {all(released, left, hasNode, nodeDeleted), Wait, "Leaving Left"},
		"left, claim going":               {all(released, left, func(f *Facts) { f.Node = nil }), Wait, "Leaving Left"},
		"left, all gone":                  {all(released, left, claimGone, func(f *Facts) { f.Node = nil }), Unclaim, ""},
	} {
		f := warm()
		c.given(&f)
		s := Next(f)
		if shows := string(s.State) + " " + s.Reason; s.Do != c.do || !strings.HasPrefix(shows, c.shows) {
			t.Errorf("%s: %s, showing %q (%s); want %s, showing %q", name, s.Do, shows, s.Message, c.do, c.shows)
		}
	}
}

func TestAStatusFromBeforeAReinstallDoesNotDisownTheMachine(t *testing.T) {
	f := warm()
	inUse(&f)
	f.Host.Status.MachineID, f.Probe.Survey.MachineID = "old", "new"
	if problem := f.Stranger(); problem == nil || problem.Reason != v1alpha1.ReasonWrongMachine {
		t.Errorf("with only its mark to speak for the machine, got %v, want WrongMachine", problem)
	}
	f.Node.Status.NodeInfo.MachineID = "new"
	if problem := f.Stranger(); problem != nil {
		t.Errorf("with its mark and its Node speaking for the machine, got %v", problem)
	}
}
