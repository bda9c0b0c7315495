package simpool

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"

	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
)

const (
	kubeletUnit = "kubelet.service"

	flagsFile       = "/etc/kpssh/kubelet.env"
	kubeconfigFile  = "/etc/kubernetes/kubelet.conf"
	certificateFile = "/var/lib/kubelet/pki/kubelet-client-current.pem"
)

// A kubelet registers a Ready Node when it starts, and renews its Lease while it runs. [Pool.RunPods] has it take pods.
type kubelet struct {
	// node is the Node that it has registered or found, while it runs.
	node types.UID
	// silence ends the renewals.
	silence context.CancelFunc
	// startedAs is the providerID that it read when it last started. A join may since have written another.
	startedAs string
	// serving is the providerID that the controller has started it for, until
	// it is stopped and disabled.
	serving string
}

// flag returns a flag's value from the kubelet's environment file.
func (h *Host) flag(name string) string {
	_, rest, _ := strings.Cut(h.files[flagsFile], "--"+name+"=")
	value, _, _ := strings.Cut(strings.TrimRight(rest, "\"\n"), " ")
	return value
}

func (h *Host) startKubelet() {
	h.startedAs = h.flag("provider-id")
	if h.standing == foreign || !h.has(kubeconfigFile) {
		return
	}
	set, err := labels.ConvertSelectorToLabelsMap(h.flag("node-labels"))
	if err != nil {
		h.object("--node-labels: %v", err)
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: h.Name, Labels: labels.Merge(set, labels.Set{corev1.LabelHostname: h.Name})},
		Spec:       corev1.NodeSpec{ProviderID: h.startedAs},
		Status: corev1.NodeStatus{
			Capacity:   corev1.ResourceList{"cpu": *resource.NewQuantity(h.CPUs, resource.DecimalSI), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("110")},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: h.address.Addr().String()}},
			NodeInfo:   corev1.NodeSystemInfo{MachineID: h.machineID, BootID: h.bootID()},
		},
	}
	node.Status.Allocatable = h.allocatable(node.Status.Capacity)
	for text := range strings.SplitSeq(h.flag("register-with-taints"), ",") {
		pair, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	ctx := h.pool.tb.Context()
	if err = h.pool.Admin.Create(ctx, node); apierrors.IsAlreadyExists(err) {
		report := fmt.Appendf(nil, `{"status": {"nodeInfo": {"machineID": %q, "bootID": %q}}}`, h.machineID, h.bootID())
		err = h.pool.Admin.Status().Patch(ctx, node, client.RawPatch(types.MergePatchType, report))
	}
	if err != nil {
		h.object("registering: %v", err)
		return
	}
	h.node = node.UID
	h.pool.kubelets.Store(h.Name, nil)
	ctx, h.silence = context.WithCancel(ctx)
	go wait.UntilWithContext(ctx, func(ctx context.Context) { h.renewLease(ctx, node.UID) }, h.pool.LeaseDuration/4)
}

func (h *Host) allocatable(capacity corev1.ResourceList) corev1.ResourceList {
	left := capacity.DeepCopy()
	for pair := range strings.SplitSeq(h.flag("kube-reserved"), ",") {
		if name, reserved, ok := strings.Cut(pair, "="); ok {
			amount := left[corev1.ResourceName(name)]
			amount.Sub(resource.MustParse(reserved))
			left[corev1.ResourceName(name)] = amount
		}
	}
	return left
}

func (h *Host) renewLease(ctx context.Context, node types.UID) {
	lease := coordinationapply.Lease(h.Name, corev1.NamespaceNodeLease).
		WithOwnerReferences(metaapply.OwnerReference().WithAPIVersion("v1").WithKind("Node").WithName(h.Name).WithUID(node)).
		WithSpec(coordinationapply.LeaseSpec().WithHolderIdentity(h.Name).
			WithLeaseDurationSeconds(int32(h.pool.LeaseDuration / time.Second)).WithRenewTime(metav1.NowMicro()))
	if err := h.pool.Admin.Apply(ctx, lease, client.FieldOwner("kubelet")); err != nil && ctx.Err() == nil {
		h.object("renewing its Lease: %v", err)
	}
}

// nodeNow returns the UID of the Node that has the host's name, or "".
func (h *Host) nodeNow() types.UID {
	var node corev1.Node
	if err := h.pool.Admin.Get(h.pool.tb.Context(), client.ObjectKey{Name: h.Name}, &node); err != nil && !apierrors.IsNotFound(err) {
		h.object("reading its Node: %v", err)
	}
	return node.UID
}

// stopKubelet ends the kubelet, which its Node must live to see.
func (h *Host) stopKubelet() {
	if h.node == "" {
		return
	}
	if h.nodeNow() != h.node && h.pool.answersFor(h.node) {
		h.object("its Node was deleted under the running kubelet")
	}
	h.silence()
	h.pool.kubelets.Delete(h.Name)
	h.node = ""
}

// DeletesNodes is for a test that deletes Nodes itself, at any moment. A kubelet cannot register with
// a finalizer, so the controller then answers only for the Nodes that it has had the time to give one.
func (p *Pool) DeletesNodes() {
	p.tb.Helper()
	var held sync.Map
	nodes, err := p.Cache.GetInformer(p.tb.Context(), &corev1.Node{})
	p.Check(err)
	_, err = nodes.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) {
		if node := object.(*corev1.Node); slices.Contains(node.Finalizers, pool.Finalizer) {
			held.Store(node.UID, nil)
		}
	}})
	p.Check(err)
	p.held.Store(&held)
}

func (p *Pool) answersFor(node types.UID) bool {
	held := p.held.Load()
	if held == nil {
		return true
	}
	_, was := held.Load(node)
	return was
}

// checkReleased is called when the controller has stopped the kubelet.
func (h *Host) checkReleased() {
	// The cache may be behind, so it only narrows what is read. A fleet that leaves cannot list all claims for each host.
	var narrowed []client.ListOption
	if seen := h.claims(h.pool.Cache); len(seen) == 1 {
		narrowed = append(narrowed, client.MatchingFields{metav1.ObjectNameField: seen[0].Name})
	}
	if slices.ContainsFunc(h.claims(h.pool.Admin, narrowed...), func(c karpv1.NodeClaim) bool { return c.DeletionTimestamp == nil }) {
		h.object("its kubelet was stopped while a NodeClaim wants it as %s", h.startedAs)
	}
}

// claims returns the NodeClaims that have the providerID that the kubelet last started with.
func (h *Host) claims(reader client.Reader, options ...client.ListOption) []karpv1.NodeClaim {
	var claims karpv1.NodeClaimList
	if err := reader.List(h.pool.tb.Context(), &claims, options...); err != nil {
		h.object("listing NodeClaims: %v", err)
	}
	return slices.DeleteFunc(claims.Items, func(c karpv1.NodeClaim) bool { return c.Status.ProviderID != h.startedAs })
}

// checkClaim is called after each change that the controller has made.
func (h *Host) checkClaim() {
	switch id, u := h.flag("provider-id"), h.units[kubeletUnit]; {
	case !u.active && !u.enabled:
		h.serving = ""
	case h.serving != "" && h.serving != id:
		h.object("it joins as %s while it serves %s", id, h.serving)
	}
}

// ProviderID returns the one that the kubelet has, or had when it last ran.
func (h *Host) ProviderID() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.flag("provider-id")
}

// Rise switches on, behind the controller's back, a kubelet that last served
// providerID. It does so only on a host that has left and lost its Node.
func (h *Host) Rise(providerID string) (rose bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.poweredOff || h.flag("provider-id") != providerID || !h.has(kubeconfigFile) || h.units[kubeletUnit] != (unit{}) || h.nodeNow() != "" {
		return false
	}
	h.enable(kubeletUnit, true)
	h.start(kubeletUnit)
	return true
}

// SwitchOff stops and disables, behind the controller's back, a kubelet that it has started.
func (h *Host) SwitchOff() (wasOn bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.serving == "" || h.node == "" {
		return false
	}
	h.stop(kubeletUnit)
	h.enable(kubeletUnit, false)
	return true
}

// Registered reports whether the kubelet runs and has had a Node.
func (h *Host) Registered() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.node != ""
}
