package contract

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/declare"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sim"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// sampleText is in each param value that the check makes up.
const sampleText = "some-value"

// A variant is one set of params and secrets to run a profile with.
type variant struct {
	name    string // empty for the defaults
	params  map[string]any
	secrets map[string]string
}

// variants returns the defaults, then each other value of each bool and each
// choice, then a lack of the optional secrets.
func variants(d profile.Declaration) []variant {
	defaults := sampleVariant(d, func(p profile.Param) bool { return p.Required })
	all := []variant{defaults}
	for _, name := range slices.Sorted(maps.Keys(d.Params)) {
		values := d.Params[name].Choices
		if d.Params[name].Type == profile.Bool {
			values = []any{false, true}
		}
		for _, value := range values {
			if fmt.Sprint(value) != fmt.Sprint(defaults.params[name]) {
				params := maps.Clone(defaults.params)
				params[name] = value
				all = append(all, variant{fmt.Sprintf("the param %s is %v", name, value), params, defaults.secrets})
			}
		}
	}
	secrets := maps.Clone(defaults.secrets)
	for name, secret := range d.Secrets {
		if secret.Optional {
			secrets[name] = ""
		}
	}
	if !maps.Equal(secrets, defaults.secrets) {
		all = append(all, variant{"the optional secrets are missing", defaults.params, secrets})
	}
	return all
}

// sampleVariant makes up every secret, and the params that fill selects.
func sampleVariant(d profile.Declaration, fill func(profile.Param) bool) variant {
	given, secrets := map[string]any{}, map[string]string{}
	for name, param := range d.Params {
		if fill(param) {
			given[name] = sample(strings.ToLower(name), param)
		}
	}
	for name := range d.Secrets {
		secrets[name] = "secret-" + name + "-0f3a9c"
	}
	params, _ := declare.Params(d, given) // the samples fit
	return variant{params: params, secrets: secrets}
}

func sample(name string, param profile.Param) any {
	if len(param.Choices) > 0 {
		return param.Choices[0]
	}
	switch param.Type {
	case profile.Int:
		return 1
	case profile.Bool:
		return true
	case profile.List:
		return []any{sampleText}
	case profile.Dict:
		return map[string]any{sampleText: sampleText}
	default:
	}
	for _, guess := range []struct{ words, value string }{
		{"version", sim.Cluster.Version},
		{"sha256 checksum digest", strings.Repeat("0", 64)},
		{"url mirror proxy endpoint", "https://" + sampleText + ".example.com"},
		{"path file dir", "/" + sampleText},
	} {
		if slices.ContainsFunc(strings.Fields(guess.words), func(word string) bool { return strings.Contains(name, word) }) {
			return guess.value
		}
	}
	return sampleText
}

// context returns what a phase is told. Each claim is another NodeClaim's.
func (v variant) context(phase profile.Phase, claim int) profile.Context {
	c := profile.Context{Params: v.params, Secrets: v.secrets, Cluster: sim.Cluster, Node: sim.Node(0)}
	if phase == profile.Join {
		c.Node, c.BootstrapToken = sim.Node(claim), fmt.Sprintf("abcde%d.0123456789abcde%d", claim, claim)
	}
	return c
}
