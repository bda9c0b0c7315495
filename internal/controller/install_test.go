package controller_test

import (
	"context"
	"strings"
	"testing"

	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/v1alpha1"
)

func TestLongInstallsHoldUpNoOtherHost(t *testing.T) {
	restart(t, "--max-installs=1")
	s := alone(t)
	zombie := s.warm(1)[0]
	slow := s.addHost("slow", hanging("install"))
	s.awaitHost(slow, v1alpha1.HostInstalling, "")
	queued := s.addHost("queued")
	s.awaitHost(queued, v1alpha1.HostPending, "Queued")
	s.wantUntouched(queued)
	s.rise(zombie)
	s.await("the zombie is out", func() bool { return zombie.now().off() })
	s.awaitOut(zombie)
	s.addClaim("claim")
	s.awaitHost(zombie, v1alpha1.HostInUse, "InUse")
}

func TestQueuedInstallLooksAtTheHostAgain(t *testing.T) {
	restart(t, "--max-installs=1", "--probe-interval=1h")
	s := alone(t)
	s.addClass()
	proceed := make(chan struct{})
	slow := s.addHost("slow", func(st *state) {
		st.fails = func(ctx context.Context, call string) error {
			if strings.HasPrefix(call, "install") {
				select {
				case <-proceed:
				case <-ctx.Done():
				}
			}
			return nil
		}
	})
	s.awaitHost(slow, v1alpha1.HostInstalling, "")
	queued := s.addHost("queued")
	s.awaitHost(queued, v1alpha1.HostPending, "Queued")
	queued.change(func(st *state) { st.survey.Marks.Cluster = "theirs" })
	close(proceed)
	s.await("its turn has come", func() bool { return s.host(queued).Status.State != v1alpha1.HostPending })
	if calls := queued.now().calls; len(calls) > 0 || !says(s.host(queued).Status.Conditions, v1alpha1.ConditionReady, "ForeignCluster") {
		t.Errorf("another cluster's host was not parked; calls %q", calls)
	}
}

func TestVanishedInstallIsRunAgain(t *testing.T) {
	s := parallel(t)
	m := s.warm(1)[0]
	for i, loss := range []func(*state){
		func(st *state) { delete(st.files, binary) },
		func(st *state) { st.survey.Marks = runtime.Marks{} },
	} {
		m.change(loss)
		s.await("the host is installed again", func() bool { return m.now().count("install") == i+2 })
		s.awaitOut(m)
	}
}
