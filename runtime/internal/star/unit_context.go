package star

import (
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/declare"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/sim"
	"github.com/kpssh/karpenter-provider-ssh/runtime/internal/spell"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

func testContext(c call) (starlark.Value, error) {
	told := profile.Context{Cluster: sim.Cluster, Node: sim.Node(1), BootstrapToken: "abcdef.0123456789abcdef"}
	var params map[string]any
	var secrets map[string]string
	var cluster, node map[string]starlark.Value
	same := func(v starlark.Value) (starlark.Value, error) { return v, nil }
	err := c.unpack("params?", dictOf(&params, toData), "secrets?", dictOf(&secrets, word),
		"cluster?", dictOf(&cluster, same), "node?", dictOf(&node, same), "bootstrap_token?", &told.BootstrapToken)
	if err != nil {
		return nil, err
	}
	if told.Params, err = declare.Params(c.program.outline.Declaration, overlay(c.trial.suite.Params, params)); err != nil {
		return nil, c.errorf("%w", err)
	}
	if told.Secrets, err = c.testSecrets(overlay(c.trial.suite.Secrets, secrets)); err != nil {
		return nil, c.errorf("%w", err)
	}
	c.trial.secrets.Add(append(slices.Collect(maps.Values(told.Secrets)), told.BootstrapToken)...)

	structs := contextStructs(told)
	for name, given := range map[string]map[string]starlark.Value{"ctx.cluster": cluster, "ctx.node": node} {
		for key, value := range given {
			switch sample := structs[name][key]; {
			case sample == nil:
				return nil, c.errorf("%s has no %s; %s", name, key, spell.Hint(key, structs[name].Keys()))
			case sample.Type() != value.Type():
				return nil, c.errorf("%s.%s: got %s, want %s", name, key, value.Type(), sample.Type())
			}
			structs[name][key] = value
		}
	}
	return nest(structs), nil
}

// testSecrets makes up the required secrets that are not given.
func (r *run) testSecrets(given map[string]string) (map[string]string, error) {
	declared, values := r.program.outline.Declaration.Secrets, map[string]string{}
	for name, secret := range declared {
		if values[name] = ""; !secret.Optional {
			values[name] = "sample-secret-" + name
		}
	}
	for name, value := range given {
		if _, ok := declared[name]; !ok {
			return nil, fmt.Errorf("unknown secret %q; %s", name, spell.Hint(name, slices.Sorted(maps.Keys(declared))))
		}
		values[name] = value
	}
	return values, nil
}

func overlay[V any](under, over map[string]V) map[string]V {
	merged := maps.Collect(maps.All(under))
	maps.Copy(merged, over)
	return merged
}
