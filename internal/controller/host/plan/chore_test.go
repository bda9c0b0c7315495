package plan

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

func TestNothingThatEndsABillOrAnOfferIsAChore(t *testing.T) {
	for name, c := range map[string]struct {
		state v1alpha1.HostState
		node  *corev1.Node
		do    Action
		want  bool
	}{
		"a first probe":             {"", nil, ProbeHost, true},
		"an install":                {v1alpha1.HostPending, nil, Install, true},
		"a new host that is a Node": {"", &corev1.Node{}, ProbeHost, false},
		"a leave after an install":  {v1alpha1.HostInstalling, nil, Leave, false},
		"a probe of a free host":    {v1alpha1.HostAvailable, nil, ProbeHost, false},
	} {
		f := Facts{Host: &v1alpha1.SSHHost{Status: v1alpha1.SSHHostStatus{State: c.state}}, Node: c.node}
		if got := f.IsChore(Step{Do: c.do}); got != c.want {
			t.Errorf("%s: IsChore is %t", name, got)
		}
	}
}
