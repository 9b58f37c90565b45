package cli

import (
	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/scenarios"
)

func schemaCommand(table policies.Table) *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of a scenario, for completion in an editor",
		Example: "  rackcast schema > scenario.schema.json",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return printJSON(command, scenarios.Schema(table)) },
	}
}
