package store

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

func hostOfClass(class, resourceVersion string) *v1alpha1.SSHHost {
	return &v1alpha1.SSHHost{
		ObjectMeta: metav1.ObjectMeta{Namespace: "pool", Name: "host", ResourceVersion: resourceVersion},
		Status:     v1alpha1.SSHHostStatus{NodeClass: class},
	}
}

// frozen returns Hosts whose cache keeps these, whatever is written. Each write gets resource version 2.
func frozen(hosts ...*v1alpha1.SSHHost) *Hosts {
	cached := NewHostIndexer()
	for _, host := range hosts {
		utilruntime.Must(cached.Add(host))
	}
	writer := fake.NewClientBuilder().
		WithInterceptorFuncs(interceptor.Funcs{
			Patch: func(_ context.Context, _ client.WithWatch, o client.Object, _ client.Patch, _ ...client.PatchOption) error {
				o.SetResourceVersion("2")
				return nil
			},
			SubResourceUpdate: func(_ context.Context, _ client.Client, _ string, o client.Object, _ ...client.SubResourceUpdateOption) error {
				o.SetResourceVersion("2")
				return nil
			},
		}).Build()
	return NewHosts(Cache{Hosts: cached}, writer, writer, "pool")
}

func TestAHostIsFoundAsTheNewerOfItsWriteAndTheCache(t *testing.T) {
	for name, c := range map[string]struct {
		hosts *Hosts
		want  string
	}{
		"behind":    {frozen(hostOfClass("old", "1")), "written"},
		"caught up": {frozen(hostOfClass("written", "2")), "written"},
		"ahead":     {frozen(hostOfClass("later", "3")), "later"},
		"deleted":   {frozen(), ""},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := c.hosts.Swap(t.Context(), hostOfClass("old", "1"), func(h *v1alpha1.SSHHost) { h.Status.NodeClass = "written" }); err != nil {
				t.Fatal(err)
			}
			for _, class := range []string{"old", "written", "later"} {
				if found := c.hosts.Find(HostsByClass, class); len(found) > 1 || (len(found) == 1) != (class == c.want) {
					t.Errorf("class %s has %d hosts, want the host in %q only", class, len(found), c.want)
				}
			}
		})
	}
}

func TestAPatchIsSeenBeforeTheCacheHasIt(t *testing.T) {
	hosts := frozen(hostOfClass("", "1"))
	if _, err := hosts.Patch(t.Context(), hostOfClass("", "1"), func(h *v1alpha1.SSHHost) bool {
		h.Finalizers = []string{"held"}
		return true
	}); err != nil {
		t.Fatal(err)
	}
	if host, err := hosts.Get("host"); err != nil || len(host.Finalizers) != 1 {
		t.Errorf("got %+v and %v, want the finalizer", host, err)
	}
}
