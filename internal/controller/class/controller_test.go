package class

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/event"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/store"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

func TestOnlyTheWriteOfItsCountsLeavesAClassUnqueued(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*store.Class)
		queued bool
	}{
		"counts":     {func(*store.Class) {}, false},
		"rollout":    {func(c *store.Class) { c.Status.Rollout = &v1alpha1.Rollout{} }, true},
		"annotation": {func(c *store.Class) { c.Annotations = map[string]string{v1alpha1.AnnotationRetry: "1"} }, true},
	} {
		before, after := &store.Class{}, &store.Class{}
		after.ResourceVersion, after.Status.Hosts = "2", &v1alpha1.HostCounts{Total: 1}
		if c.change(after); notRecounted(event.UpdateEvent{ObjectOld: before, ObjectNew: after}) != c.queued {
			t.Errorf("%s: want queued to be %t", name, c.queued)
		}
	}
}
