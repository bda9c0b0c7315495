// Package runner tests a profile: on a simulated host, or through a host's
// whole life on a container that it reaches by SSH. It judges that host by what
// it sees there, never by the profile's word.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/kpssh/karpenter-provider-ssh/runtime"
	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

// Sim is the engine that needs no container.
const Sim = "sim"

// ErrSettings is in the error of a run whose settings cannot be used.
var ErrSettings = errors.New("bad test settings")

// Options adjust a run. The zero value runs on a container of the default image.
type Options struct {
	// Engine is Sim, a [lab.Engine], or empty for the first that works.
	Engine string
	Image  string
	// Settings is a file to take the place of the folder's test.yaml.
	Settings string
	// Kubeconfig names a cluster to join in place of the lab's.
	Kubeconfig string
	// Network is a network of the engine, through which the host gets a way out.
	Network string
	// Keep leaves the host up.
	Keep bool

	// Progress is told of the work before the first step, if it is not nil.
	Progress io.Writer
	// Ended is told of each step, if it is not nil.
	Ended func(Step)
}

// A run is one test of one profile.
type run struct {
	Options
	report   Report
	home     folder
	settings settings
	profile  *runtime.Profile
	// told holds the params and secrets.
	told profile.Context
}

// Run tests the profile that a path or shipped name leads to. A profile that
// fails is a report, not an error. With an error, the report has the steps so far.
func Run(ctx context.Context, pathOrName string, opts Options) (Report, error) {
	r := &run{Options: opts, report: Report{Engine: opts.Engine, Steps: []Step{}}}
	if r.Progress == nil {
		r.Progress = io.Discard
	}
	err := r.test(ctx, pathOrName)
	r.report.Passed = err == nil && r.report.Count(Failed) == 0
	return r.report, err
}

func (r *run) test(ctx context.Context, pathOrName string) error {
	src, err := runtime.ReadSource(pathOrName)
	if errors.Is(err, runtime.ErrNotFound) {
		return err
	} else if err != nil {
		r.end(Step{Name: checkStep, Faults: []Fault{{Message: err.Error()}}}, 0)
		return nil
	}
	if r.home, err = folderOf(pathOrName, src); err != nil {
		return err
	}
	if r.settings, err = readSettings(r.home, r.Settings); err != nil {
		return fmt.Errorf("%w: %w", ErrSettings, err)
	}
	valid, err := r.check(ctx, src)
	if err != nil || !valid && r.Engine != Sim {
		return err
	}
	if r.profile, err = runtime.Load(ctx, src); err != nil {
		if !valid {
			return nil // The check has said why.
		}
		return err
	}
	defer r.profile.Close()

	var paramsErr, secretsErr error
	r.told.Params, paramsErr = r.profile.Params(r.settings.Params)
	r.told.Secrets, secretsErr = r.profile.Secrets(r.settings.secretData())
	// A unit test can give what the settings lack.
	if r.Engine == Sim && !errors.Is(paramsErr, runtime.ErrUnknownParam) && !errors.Is(paramsErr, runtime.ErrInvalidParam) {
		return r.unitTests(ctx)
	}
	if err := errors.Join(paramsErr, secretsErr); err != nil {
		return fmt.Errorf("%w: the params and secrets in %s do not fit the profile:\n%w", ErrSettings, r.settings.name, err)
	}
	return r.onContainer(ctx)
}

const checkStep = "contract check"

// check comes first on any engine, since the controller runs no profile that fails it.
func (r *run) check(ctx context.Context, src runtime.Source) (valid bool, err error) {
	start := time.Now()
	verdict, err := runtime.Check(ctx, src)
	if err != nil {
		return false, err
	}
	r.report.Name, r.report.Version, r.report.Digest = verdict.Name, verdict.Version, verdict.Digest
	step := Step{Name: checkStep}
	for _, f := range verdict.Findings {
		switch {
		case f.Severity == runtime.SeverityError:
			step.Faults = append(step.Faults, Fault{Rule(f.Rule), f.File, f.Line, f.Message})
			if f.Start != "" {
				step.Operations = append(append(step.Operations, "from: "+f.Start), f.Steps...)
			}
		case r.Engine == Sim: // A container decides what the simulation cannot.
			step.Warnings = append(step.Warnings, Fault{noRule, f.File, f.Line, f.Message}.String())
		}
	}
	r.end(step, time.Since(start))
	return verdict.Valid, nil
}

// end records a step. Unless it was skipped, its faults decide its status.
func (r *run) end(step Step, took time.Duration) {
	step.Seconds = took.Round(time.Millisecond).Seconds()
	switch {
	case len(step.Faults) > 0:
		step.Status = Failed
	case step.Status != Skipped:
		step.Status, step.Operations = Passed, nil
	}
	r.report.Steps = append(r.report.Steps, step)
	if r.Ended != nil {
		r.Ended(step)
	}
}
