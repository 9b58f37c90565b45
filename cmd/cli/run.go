package cli

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/folder"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/tabular"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

const (
	defaultFolder = "rackcast-results"
	reportFile    = "report.html"
)

type runOptions struct {
	scenarioFlags
	dir       string
	tables    string
	replicate int
	noReport  bool
	asJSON    *bool
	notes     []string
}

func runCommand(table policies.Table) *cobra.Command {
	var options runOptions
	command := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Replay a scenario, or the built-in example, and write its report",
		Example: `  rackcast run
  rackcast run scenario.yaml -o results
  rackcast run scenario.yaml --set policy.scheduler=backfill --no-report --json`,
		RunE: func(command *cobra.Command, args []string) error { return options.run(command, args, table) },
	}
	options.register(command)
	options.asJSON = jsonFlag(command)
	flags := command.Flags()
	flags.StringVarP(&options.dir, "output", "o", defaultFolder, "the folder for the results")
	flags.StringVar(&options.tables, "tables", tableFormats()[0], "the format of the tables: parquet or csv")
	flags.BoolVar(&options.noReport, "no-report", false, "write no HTML or PNG")
	flags.IntVar(&options.replicate, "replicate", 0, "replay this one of a study's draws of the demand; 0 is the workload as it is")
	completeWith(command, "tables", tableFormats())
	return command
}

func tableFormats() (names []string) {
	for _, format := range results.TableFormats {
		names = append(names, string(format))
	}
	return names
}

func (o *runOptions) run(command *cobra.Command, args []string, table policies.Table) error {
	if !slices.Contains(tableFormats(), o.tables) {
		return problem.Problem{Field: "--tables", Message: problem.Unknown("format", o.tables, tableFormats())}
	}
	source, err := o.source(args)
	if err != nil {
		return err
	}
	if source.Replicate = o.replicate; o.replicate < 0 {
		return problem.Problem{Field: "--replicate", Message: "is negative; replicates count from 0"}
	}
	progress := startProgress(command.ErrOrStderr(), "Reading")
	result, err := o.replay(command.Context(), source, table, progress)
	if progress.stop(); err != nil {
		return err
	}

	printRemarks(command, slices.Concat(result.Summary.Inputs.Remarks, o.notes))
	err = printSummary(command, result, *o.asJSON)
	if o.noReport {
		command.PrintErrln("\nResults:", human.Text(o.dir))
	} else {
		command.PrintErrln("\nReport:", human.Text(filepath.Join(o.dir, reportFile)))
	}
	return err
}

// replay runs a scenario into the output folder, which changes only if all goes well.
func (o *runOptions) replay(ctx context.Context, source scenarios.Source, table policies.Table, progress *progress) (_ *results.Result, err error) {
	scenario, err := scenarios.Load(ctx, source, table)
	if err != nil {
		return nil, err
	}
	draft, err := folder.Begin(o.dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, draft.Close()) }()
	format := tabular.Format(o.tables)
	names := results.Files(format)
	if !o.noReport {
		names = append(names, reportFile)
	}
	if err := draft.Check(names...); err != nil {
		return nil, err
	}

	var result *results.Result
	progress.count("Simulating", scenario.Jobs.Len())
	err = draft.Write(results.JobsFile(format), func(w io.Writer) (err error) {
		jobs, err := results.NewJobsTable(w, format, scenario.Subject())
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, jobs.Close()) }()
		result, err = scenario.RunWithFoil(ctx, func(record *sim.Record) {
			jobs.Add(record)
			progress.step()
		})
		return err
	})
	if err != nil {
		return nil, err
	}

	progress.spin("Writing")
	if err = result.Write(draft, format); err == nil && !o.noReport {
		err = draw(draft, result)
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	err = draft.Commit(othersBut(draft, slices.Concat(results.Files(tabular.Parquet), results.Files(tabular.CSV))...)...)
	for _, path := range draft.Left {
		o.notes = append(o.notes, path+" is from an earlier run, and was kept because it has been edited")
	}
	return result, err
}
