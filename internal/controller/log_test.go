package controller

import (
	"errors"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
)

func TestALazyLoggerWritesWhatAPlainOneDoes(t *testing.T) {
	write := func(wrap func(logr.Logger) logr.Logger) (lines []string) {
		root := wrap(funcr.NewJSON(func(line string) { lines = append(lines, line) }, funcr.Options{})).WithValues("controller", "sshhost")
		a, b := root.WithValues("name", "a"), root.WithName("probe").WithValues("name", "b")
		a.Info("joined", "seconds", 2)
		b.Error(errors.New("refused"), "failed", "tries", 3)
		a.V(1).Info("too fine to be logged")
		root.Info("done")
		return lines
	}
	if got, want := write(lazily), write(func(plain logr.Logger) logr.Logger { return plain }); len(want) != 3 || !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
