package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kpssh/karpenter-provider-ssh/internal/runner"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// context gathers what the phase is told, and the cluster that is to issue a token.
func (r *phaseRun) context(ctx context.Context) (told profile.Context, issuer *runner.Cluster, err error) {
	told.Node = r.node
	var paramsErr, secretsErr error
	told.Params, paramsErr = r.readParams()
	told.Secrets, secretsErr = r.readSecrets()
	if err := errors.Join(paramsErr, secretsErr); err != nil {
		return told, nil, usageError{fmt.Errorf("%w\nSet params with --param, and secrets with --secret-file", err)}
	}
	if r.kubeconfig != "" {
		if issuer, err = runner.OpenCluster(ctx, r.kubeconfig); err != nil {
			return told, nil, err
		}
		told.Cluster = issuer.Told
	} else if !r.dryRun && r.phase == profile.Join && runner.ReadsCluster(r.profile) {
		return told, nil, usageError{fmt.Errorf("%s needs a cluster to join; name one with --kubeconfig", r.profile)}
	}
	if r.dryRun {
		issuer = nil
	}
	warnings, err := r.profile.Validate(ctx, told)
	for _, warning := range warnings {
		fmt.Fprintln(r.out, "warning:", warning)
	}
	return told, issuer, err
}

// readParams takes the value of a string as it is, so that 1.30 stays 1.30.
func (r *phaseRun) readParams() (map[string]any, error) {
	given := map[string]any{}
	for _, pair := range r.params {
		name, text, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("--param %s: write name=value", pair)
		}
		var value any = text
		if r.profile.Declaration().Params[name].Type != profile.String {
			if err := yaml.Unmarshal([]byte(text), &value); err != nil {
				return nil, fmt.Errorf("--param %s: %w", name, err)
			}
		}
		given[name] = value
	}
	return r.profile.Params(given)
}

// readSecrets echoes no path, which may be a secret given by mistake.
func (r *phaseRun) readSecrets() (map[string]string, error) {
	given := map[string][]byte{}
	for _, pair := range r.secrets {
		name, path, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, errors.New("--secret-file: write name=path")
		}
		if _, declared := r.profile.Declaration().Secrets[name]; !declared {
			return nil, fmt.Errorf("--secret-file: %s declares no secret %q", r.profile, name)
		}
		var err error
		if given[name], err = os.ReadFile(path); err != nil {
			return nil, fmt.Errorf("--secret-file %s: %w", name, errors.Unwrap(err))
		}
	}
	return r.profile.Secrets(given)
}
