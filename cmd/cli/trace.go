package cli

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/tabular"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim/results"
	"github.com/rackcast/rackcast/traces"
)

func traceCommand(table policies.Table) *cobra.Command {
	command := &cobra.Command{Use: "trace", Short: "Describe, convert, generate, fit or fetch a job trace"}
	command.AddCommand(statsCommand(table), convertCommand(table), generateCommand(), fitCommand(table), fetchCommand())
	return command
}

// traceFlags say how to read a trace, or the workload of a scenario.
type traceFlags struct {
	format, timezone string
	overrides        []string
	columns          []string
}

func (f *traceFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.format, "format", "", "the trace's format (default: known by its columns)")
	command.Flags().StringVar(&f.timezone, "timezone", "", "the zone of dates that name none (default UTC)")
	command.Flags().StringArrayVar(&f.columns, "column", nil, "where one of our columns is in another table, as in 'duration=runtime in min' (may be repeated)")
	completeWith(command, "format", traces.Formats())
	setFlag(command, &f.overrides, "seed=2, if the input is a scenario")
}

func (f *traceFlags) read(command *cobra.Command, path string, table policies.Table) (*traces.Table, []results.Source, error) {
	progress := startProgress(command.ErrOrStderr(), "Reading")
	jobs, inputs, err := f.load(command, path, table)
	if progress.stop(); err == nil {
		printRemarks(command, inputs.Remarks)
	}
	return jobs, inputs.Workload, err
}

func (f *traceFlags) load(command *cobra.Command, path string, table policies.Table) (*traces.Table, results.Inputs, error) {
	if isYAML(path) {
		if f.format != "" || f.timezone != "" || len(f.columns) > 0 {
			return nil, results.Inputs{}, problem.Newf("--format, --column and --timezone are for a trace file; a scenario has its own")
		}
		scenario, err := scenarios.Load(command.Context(), scenarios.Source{Path: path, Overrides: f.overrides}, table)
		if err != nil {
			return nil, results.Inputs{}, err
		}
		return scenario.Jobs, scenario.Inputs, nil
	}
	if len(f.overrides) > 0 {
		return nil, results.Inputs{}, problem.Newf("--set is for a scenario, and %s is a trace", path)
	}
	zone, err := scenarios.Zone(f.timezone)
	if err != nil {
		return nil, results.Inputs{}, problem.Problem{Field: "--timezone", Message: err.Error()}
	}
	columns := traces.Columns{}
	for _, text := range f.columns {
		ours, theirs, found := strings.Cut(text, "=")
		if ours = strings.TrimSpace(ours); !found || columns[ours] != "" {
			return nil, results.Inputs{}, problem.Problem{Field: "--column", Message: "write each of our columns once, with = and the table's, as in gpus=num_gpus"}
		}
		columns[ours] = strings.TrimSpace(theirs)
	}
	jobs, source, err := traces.Read(command.Context(), path, traces.Options{Format: f.format, Timezone: zone, Columns: columns})
	if err != nil {
		return nil, results.Inputs{}, err
	}
	return jobs, results.Inputs{Workload: []results.Source{source}, Remarks: jobs.Remarks()}, nil
}

// describeSources accounts for every row of each source.
func describeSources(sources []results.Source) (text string) {
	for _, source := range sources {
		text += human.Text(source.Name) + ": "
		if source.Format != "" {
			text += fmt.Sprintf("%s in the %s format, ", human.Plural(source.Rows, "row"), source.Format)
		}
		text += human.Plural(source.Jobs, "job") + "\n"
		for _, skipped := range source.Skipped {
			text += fmt.Sprintf("  skipped %s: %s\n", human.Count(skipped.Rows), human.Text(skipped.Reason))
		}
		for _, change := range source.Changes {
			text += "  " + human.Text(change) + "\n"
		}
	}
	return text
}

// traceOutput says where a command writes a trace.
type traceOutput struct {
	path  string
	force *bool
}

func (o *traceOutput) register(command *cobra.Command) {
	command.Flags().StringVarP(&o.path, "output", "o", "", "the file to write: .csv, .jsonl or .parquet, with or without .gz (default: CSV on stdout)")
	o.force = forceFlag(command)
}

func (o *traceOutput) write(command *cobra.Command, jobs *traces.Table, sources []results.Source) error {
	command.PrintErr(describeSources(sources))
	if o.path == "" {
		return traces.Write(command.OutOrStdout(), tabular.CSV, jobs)
	}
	format, gzipped, err := tabular.FormatOf(o.path)
	if err != nil {
		return err
	}
	return writeNew(o.path, *o.force, func(w io.Writer) error {
		if !gzipped {
			return errors.Join(traces.Write(w, format, jobs), command.Context().Err())
		}
		zipped := gzip.NewWriter(w)
		return errors.Join(traces.Write(zipped, format, jobs), zipped.Close(), command.Context().Err())
	})
}

func convertCommand(table policies.Table) *cobra.Command {
	var input traceFlags
	var output traceOutput
	command := &cobra.Command{
		Use:   "convert TRACE|SCENARIO [OUTPUT]",
		Short: "Write a trace, or a scenario's workload after its transforms, as Rackcast's own table",
		Example: `  rackcast trace convert philly.csv.gz jobs.parquet
  rackcast trace convert scenario.yaml -o jobs.csv.gz`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 2 && output.path != "" {
				return problem.Newf("name the output once, with -o or after the input")
			} else if len(args) == 2 {
				output.path = args[1]
			}
			jobs, sources, err := input.read(command, args[0], table)
			if err != nil {
				return err
			}
			return output.write(command, jobs, sources)
		},
	}
	input.register(command)
	output.register(command)
	return command
}

func generateCommand() *cobra.Command {
	var (
		source scenarios.Source
		output traceOutput
		seed   uint64
		gpus   uint32
	)
	command := &cobra.Command{
		Use:   "generate [SETTINGS.yaml]",
		Short: "Write a synthetic trace",
		Long:  "Write a synthetic trace. The settings are those under `generate:` in a scenario; the defaults are fitted to public traces.",
		Example: `  rackcast trace generate --set jobs=10000 -o jobs.csv
  rackcast trace generate --set span=90d --set load=0.8 --gpus 512 -o jobs.parquet`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				source.Path = args[0]
			}
			generator, err := scenarios.LoadGenerator(source)
			if err != nil {
				return err
			}
			jobs, made, err := generator.Generate(command.Context(), seed, units.Milli(gpus)*units.Whole)
			if err != nil {
				return err
			}
			return output.write(command, jobs, []results.Source{made})
		},
	}
	command.Flags().Uint64Var(&seed, "seed", 1, "the seed")
	command.Flags().Uint32Var(&gpus, "gpus", 0, "the size of the fleet that load is a share of")
	setFlag(command, &source.Overrides, "jobs=10000")
	output.register(command)
	return command
}
