package simpool

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

// A witness collects what hosts object to, instead of failing the test.
type witness struct {
	testing.TB
	objections chan string
}

func (w witness) Errorf(format string, args ...any) { w.objections <- fmt.Sprintf(format, args...) }

// wantObjection stops a host's kubelet as the controller would. An empty want stands for no objection.
func (w witness) wantObjection(h *Host, want string) {
	w.Helper()
	h.step("stop", kubeletUnit)
	got := ""
	for len(w.objections) > 0 {
		got += <-w.objections
	}
	if !strings.Contains(got, want) || want == "" && got != "" {
		w.TB.Errorf("%s objects with %q, want %q", h.Name, got, want)
	}
}

// runningHost returns a host whose kubelet has registered a Node. Its providerID is its name.
func runningHost(p *Pool, name string) *Host {
	h := p.AddHosts(1, "a", func(h *Host) { h.Name = name })[0]
	h.files[kubeconfigFile], h.files[flagsFile] = "", "--provider-id="+name+" --register-with-taints=new:NoSchedule"
	h.step("start", kubeletUnit)
	return h
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

func TestHostsObjectToALeaveInTheWrongOrder(t *testing.T) {
	w := witness{t, make(chan string, 10)}
	p, ctx := Start(w, v1alpha1.ProfileReference{Builtin: "kubeadm"}), t.Context()
	claimed := func(name string) (*Host, client.Object) {
		claim := p.AddClaim()
		p.Check(p.Admin.Patch(ctx, claim, merge(`{"metadata": {"finalizers": ["karpenter.sh/termination"]}}`)))
		p.Check(p.Admin.Status().Patch(ctx, claim, merge(fmt.Sprintf(`{"status": {"providerID": %q}}`, name))))
		return runningHost(p, name), claim
	}
	nodeOf := func(h *Host) *corev1.Node { return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name}} }
	const deleted = "its Node was deleted under the running kubelet"

	wanted, _ := claimed("wanted")
	released, claim := claimed("released")
	w.wantObjection(wanted, "a NodeClaim wants it")
	p.Check(p.Admin.Delete(ctx, claim))
	w.wantObjection(released, "")

	early := runningHost(p, "early")
	p.Check(p.Admin.Delete(ctx, nodeOf(early)))
	w.wantObjection(early, deleted)

	p.DeletesNodes()
	unheld, held := runningHost(p, "unheld"), runningHost(p, "held")
	p.Check(p.Admin.Delete(ctx, nodeOf(unheld)))
	w.wantObjection(unheld, "")

	p.Check(p.Admin.Patch(ctx, nodeOf(held), merge(fmt.Sprintf(`{"metadata": {"finalizers": [%q]}}`, pool.Finalizer))))
	p.Await(func() error {
		if !p.answersFor(held.node) {
			return errors.New("the finalizer has not been seen")
		}
		return nil
	})
	p.Check(p.Admin.Patch(ctx, nodeOf(held), merge(`{"metadata": {"finalizers": null}}`)))
	p.Check(p.Admin.Delete(ctx, nodeOf(held)))
	w.wantObjection(held, deleted)
}
