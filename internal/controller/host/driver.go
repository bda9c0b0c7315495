package host

import (
	"context"
	"fmt"

	"github.com/kpssh/karpenter-provider-ssh/internal/controller/host/plan"
	"github.com/kpssh/karpenter-provider-ssh/internal/pool"
	"github.com/kpssh/karpenter-provider-ssh/internal/power"
	"github.com/kpssh/karpenter-provider-ssh/runtime"
)

type driverCall func(power.Driver, context.Context) error

func (p *pass) gatherPower(ctx context.Context) error {
	f, s := &p.facts, p.session
	if f.Host.Spec.Power == nil {
		return nil
	}
	if ref := f.Host.Spec.Power.SecretRef; ref != nil {
		secrets, version, err := p.c.secretsNamed(ctx, ref.Name)
		if err != nil {
			return err
		}
		p.powerSecret, f.PowerSecret = secrets[ref.Name], version
	}
	if s.reading != nil && s.reading.Inputs == f.PowerInputs() {
		f.Reading = s.reading
	}
	if f.NeedsPeers() {
		f.Peers = p.c.census.around(p.c.Hosts, f.Host, p.c.ProbeInterval)
	}
	return nil
}

// drive makes one call to the host's power driver.
func (p *pass) drive(ctx context.Context, call driverCall) error {
	driver, err := power.New(p.facts.Host, p.powerSecret, p.runVia)
	if err != nil {
		return err
	}
	return call(driver, ctx)
}

// runVia runs a driver's program on another host. It has a connection of its own, so that host's steps go on.
// The driver bounds its time.
func (p *pass) runVia(ctx context.Context, args ...string) (string, error) {
	name := p.facts.Via()
	if name == "" {
		return "", plan.ErrNoRelay
	}
	via, err := p.c.Hosts.Get(name)
	if err != nil {
		return "", fmt.Errorf("finding the host that spec.power names as via: %w", err)
	} else if via.Status.MachineID == "" || via.Name == p.facts.Host.Name {
		return "", fmt.Errorf("via in spec.power names %s, but must name another SSHHost that the controller has already logged in to", name)
	}
	secrets, _, err := p.c.secretsNamed(ctx, pool.SecretNames(via)...)
	if err != nil {
		return "", err
	}
	target, err := pool.Target(via, secrets, p.c.RequireKnownHosts)
	if err != nil {
		return "", fmt.Errorf("on %s: %w", name, err)
	}
	machine := p.c.Connect(target)
	defer machine.Close()
	machine.Expect(runtime.Identity{MachineID: via.Status.MachineID, Cluster: p.c.ClusterID, Host: name})
	out, err := machine.Run(ctx, args...)
	if err != nil {
		return "", fmt.Errorf("on %s: %w", name, err)
	}
	return out, nil
}
