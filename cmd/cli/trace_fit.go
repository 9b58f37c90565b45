package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/traces"
)

func fitCommand(table policies.Table) *cobra.Command {
	var input traceFlags
	command := &cobra.Command{
		Use:   "fit TRACE|SCENARIO",
		Short: "Turn a trace into settings for the generator",
		Example: `  rackcast trace fit jobs.csv -o settings.yaml
  rackcast trace generate settings.yaml --set span=1y -o year.parquet`,
		Args: cobra.ExactArgs(1),
	}
	input.register(command)
	output := command.Flags().StringP("output", "o", "", "the file to write (default: stdout)")
	force := forceFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		jobs, sources, err := input.read(command, args[0], table)
		if err != nil {
			return err
		}
		generator, err := traces.Fit(jobs)
		if err != nil {
			return err
		}
		command.PrintErr(describeSources(sources))
		text := "# Fitted to " + human.Plural(jobs.Len(), "job") + ". It keeps their mean pace and work, but not their busy and quiet weeks.\n" + traces.FittedYAML(&generator)
		if *output == "" {
			return printText(command, text)
		}
		return writeNew(*output, *force, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		})
	}
	return command
}
