package cli

import (
	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/internal/cli/jobfile"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print a JSON Schema, with which an editor completes and checks manifests",
		Long: `Prints a JSON Schema for Jobs, Streams and Pools. It needs no cluster. Save it, and name it in the first line of a manifest:

  # yaml-language-server: $schema=millrace.schema.json`,
		Example: "  millrace schema > millrace.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := jobfile.Schema()
			if err != nil {
				return err
			}
			return writeJSON(a.Out, schema)
		},
	}
}
