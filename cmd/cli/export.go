package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/reports/openmetrics"
	"github.com/rackcast/rackcast/sim/results"
)

func exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export [FOLDER]",
		Short: "Write a run's timeline as OpenMetrics, for Prometheus and Grafana",
		Example: `  rackcast export results -o month.om --start 2026-09-01
  promtool tsdb create-blocks-from openmetrics --max-block-duration=744h month.om data`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	to := command.Flags().StringP("output", "o", "", "the file to write (default: stdout)")
	force := forceFlag(command)
	start := command.Flags().String("start", "", "the date of time zero, as in 2026-09-01 (default: the trace's own, or else so that the run ends a day ago)")
	step := command.Flags().String("step", "", "the time between samples (default: 5m, or less for a short run)")
	command.RunE = func(command *cobra.Command, args []string) error {
		result, err := results.Read(append(args, defaultFolder)[0])
		if err != nil {
			return err
		}
		options := openmetrics.Options{Step: openmetrics.DefaultStep(result)}
		if command.Flags().Changed("step") {
			span, err := units.ParseSpan(*step)
			if err != nil || span < units.Second || span > 365*units.Day {
				return problem.Newf("--step: %q is not a time from 1s to 365d, such as 5m", *step)
			}
			options.Step = time.Duration(span/units.Millisecond) * time.Millisecond
		}
		if !command.Flags().Changed("start") {
			*start = result.Summary.Inputs.Origin
			if *start == "" { // Prometheus takes no history of the last few hours.
				*start = time.Now().UTC().Add(-openmetrics.Span(result) - 24*time.Hour).Format(time.DateOnly)
			}
		}
		if options.Start, err = time.Parse(time.RFC3339, *start); err != nil {
			if options.Start, err = time.Parse(time.DateOnly, *start); err != nil {
				return problem.Newf("--start: %q is not a date such as 2026-09-01 or 2026-09-01T08:00:00+02:00", *start)
			}
		}
		write := func(w io.Writer) error { return openmetrics.Write(command.Context(), w, result, options) }
		if *to == "" {
			err = write(command.OutOrStdout())
		} else {
			err = writeNew(*to, *force, write)
		}
		if err == nil {
			command.PrintErrf("Exported %s to %s, a sample every %v.\n", options.Start.Format(time.RFC3339),
				options.Start.Add(openmetrics.Span(result)).Format(time.RFC3339), units.FromSeconds(options.Step.Seconds()))
		}
		return err
	}
	return command
}
