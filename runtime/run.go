package runtime

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/declare"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/program"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sandbox"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/secret"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// maxText bounds a message, a command or an output as people are shown it.
const maxText = 2000

func (p *Profile) run(ctx context.Context, phase profile.Phase, h *Host, c profile.Context, options []Option) (program.Return, error) {
	box := &sandbox.Sandbox{Declaration: p.Declaration(), Phase: phase, Secrets: new(secret.Set)}
	var host string
	var code program.Program = p.child
	if h != nil {
		host, box.Host, box.Secrets, code = h.name, h.ops, &h.secrets, h.probes.Around(code, p.digest)
	}
	if !p.Defines(phase) {
		return program.Return{}, p.phaseError(phase, host, program.Pos{}, errors.New("the profile does not define it"))
	}
	for _, option := range options {
		option(box)
	}

	timeout := declare.Timeout(box.Declaration, phase)
	late := fmt.Errorf("%s took more than its limit of %v, which the profile's timeouts can raise: %w", phase, timeout, context.DeadlineExceeded)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, late)
	defer cancel()
	if h != nil {
		release, err := h.ssh.Hold(ctx)
		if err != nil {
			return program.Return{}, p.phaseError(phase, host, program.Pos{}, err)
		}
		defer release()
	}
	returned, failure := box.Call(ctx, code, c)
	if failure != nil {
		err := p.phaseError(phase, host, failure.Pos, mask(ctx, box.Secrets, failure))
		err.OnlyLooked = !box.Changed
		return program.Return{}, err
	}
	switch {
	case phase != profile.ProviderID:
		returned.Text = show(box.Secrets, returned.Text)
	case box.Secrets.In(returned.Text): // An ID is used as it is, so it cannot be masked.
		return program.Return{}, p.phaseError(phase, host, p.child.Outline().Functions[phase].Pos,
			errors.New("the providerID contains a secret, which anyone who can read the Node would see; make that value a param"))
	}
	for i, warning := range returned.Warnings {
		returned.Warnings[i] = show(box.Secrets, warning)
	}
	return returned, nil
}

func show(secrets *secret.Set, text string) string { return shorten(secrets.Mask(text)) }

// shorten keeps a text's start and, since causes come last, more of its end. The result is [printable].
func shorten(text string) string {
	if len(text) > maxText {
		text = text[:maxText/4] + " … " + text[len(text)-maxText*3/4:]
	}
	return printable(strings.ToValidUTF8(text, "\ufffd"))
}
