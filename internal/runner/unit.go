package runner

import (
	"context"
	"maps"
	"slices"

	"github.com/kpssh/karpenter-provider-ssh/sdk/profile"
)

func (r *run) unitTests(ctx context.Context) error {
	files, err := r.home.unitTests()
	if err != nil || len(files) == 0 {
		return err
	}
	tests, covered, err := r.profile.UnitTests(ctx, files, profile.Context{Params: r.settings.Params, Secrets: r.settings.Secrets})
	if err == nil && len(tests) == 0 {
		r.end(Step{Name: "unit tests", Faults: []Fault{{Message: "the *_test.star files hold no test; define one as def test_NAME(t)"}}}, 0)
	}
	for _, test := range tests {
		step := Step{Name: test.Name}
		if f := test.Failure; f != nil {
			step.Faults, step.Operations = []Fault{{noRule, f.File, f.Line, f.Message}}, f.Steps
		}
		r.end(step, test.Took)
	}
	for _, file := range slices.Sorted(maps.Keys(covered)) {
		lines := covered[file]
		missed := slices.DeleteFunc(slices.Sorted(maps.Keys(lines)), func(line int) bool { return lines[line] })
		if len(lines) > 0 {
			r.report.Coverage = append(r.report.Coverage, Coverage{file, len(lines), len(lines) - len(missed), missed})
		}
	}
	return err
}
