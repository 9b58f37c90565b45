package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/scenarios"
)

const defaultExample = "demo"

// scenarioFlags say which scenario a command is about.
type scenarioFlags struct {
	example   string
	overrides []string
}

func (f *scenarioFlags) register(command *cobra.Command) {
	command.Args = cobra.MaximumNArgs(1)
	command.ValidArgsFunction = cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
	exampleFlag(command, &f.example, "")
	setFlag(command, &f.overrides, "fleet.h100.nodes=48")
}

func exampleFlag(command *cobra.Command, name *string, fallback string) {
	command.Flags().StringVar(name, "example", fallback, "a built-in scenario: "+strings.Join(scenarios.Examples(), ", "))
	completeWith(command, "example", scenarios.Examples())
}

func setFlag(command *cobra.Command, overrides *[]string, example string) {
	command.Flags().StringArrayVar(overrides, "set", nil, "override a field, as in "+example+" (may be repeated)")
}

// source returns the file named, or else the example named, or else the default example.
func (f *scenarioFlags) source(args []string) (source scenarios.Source, err error) {
	switch {
	case len(args) > 0 && f.example != "":
		err = problem.Newf("give a scenario file or --example, not both")
	case len(args) > 0:
		source.Path = args[0]
	case f.example != "":
		source, err = scenarios.Example(f.example)
	default:
		source, err = scenarios.Example(defaultExample)
	}
	source.Overrides = f.overrides
	return source, err
}
