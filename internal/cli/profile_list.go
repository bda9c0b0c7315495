package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kpssh/karpenter-provider-ssh/runtime"
)

func newProfileList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the shipped profiles", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions}
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var all []description
		for _, name := range runtime.Builtins() {
			d, err := describe(cmd.Context(), name)
			if err != nil {
				return err
			}
			all = append(all, d)
		}
		if *output == formatJSON {
			return writeJSON(cmd.OutOrStdout(), all)
		}
		w := newTable(cmd.OutOrStdout())
		fmt.Fprintln(w, "NAME\tVERSION\tUNITS")
		for _, d := range all {
			fmt.Fprintf(w, "%s\t%s\t%s\n", d.Name, d.Version, strings.Join(d.Units, ", "))
		}
		return w.Flush()
	}
	return cmd
}
