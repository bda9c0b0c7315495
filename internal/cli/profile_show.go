package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func newProfileShow() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "show PATH|BUILTIN",
		Short:             "Show a profile's params and secrets, and what it may run and change",
		Example:           "  kpssh profile show kubeadm",
		Args:              oneProfile,
		ValidArgsFunction: completeProfile,
	}
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		d, err := describe(cmd.Context(), args[0])
		switch {
		case err != nil:
			return err
		case *output == formatJSON:
			return writeJSON(cmd.OutOrStdout(), d)
		}
		return d.print(cmd.OutOrStdout())
	}
	return cmd
}

func (d description) print(out io.Writer) error {
	w := newTable(out)
	row := func(label, separator string, items ...string) {
		if len(items) == 0 {
			items = []string{"none"}
		}
		fmt.Fprintf(w, "%s:\t%s\n", label, strings.Join(items, separator))
	}
	row("Profile", "", d.Name+"@"+d.Version)
	row("Digest", "", d.Digest)
	row("Language", "", d.Language)
	row("Phases", ", ", d.Phases...)
	row("Units", ", ", d.Units...)
	row("Services", ", ", d.Services...)
	row("May run", ", ", d.Commands...)
	row("May change", "\n\t", d.Paths...)
	row("Keeps", "\n\t", d.Keeps...)
	for _, phase := range slices.Sorted(maps.Keys(d.Timeouts)) {
		row("Timeout", " ", string(phase), d.Timeouts[phase])
	}

	if len(d.Params) > 0 {
		fmt.Fprintln(w, "\nPARAM\tTYPE\tDEFAULT\tDESCRIPTION")
	}
	for _, name := range slices.Sorted(maps.Keys(d.Params)) {
		param, fallback := d.Params[name], "empty"
		if param.Required {
			fallback = "required"
		} else if param.Default != nil {
			fallback = compact(param.Default)
		}
		if len(param.Choices) > 0 {
			param.Doc += " One of " + compact(param.Choices) + "."
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", name, param.Type, fallback, flatten(param.Doc))
	}
	if len(d.Secrets) > 0 {
		fmt.Fprintln(w, "\nSECRET\tREQUIRED\tDESCRIPTION")
	}
	for _, name := range slices.Sorted(maps.Keys(d.Secrets)) {
		fmt.Fprintf(w, "%s\t%t\t%s\n", name, d.Secrets[name].Required, flatten(d.Secrets[name].Doc))
	}
	return w.Flush()
}

func compact[T any](value T) string {
	text, _ := json.Marshal(value) // a declaration holds plain data
	return string(text)
}
