package cli

import (
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/folder"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/reports"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study"
)

func packCommand(table policies.Table) *cobra.Command {
	var flags scenarioFlags
	command := &cobra.Command{
		Use:   "pack [SCENARIO]",
		Short: "Fill a fleet with jobs that never end, to see how well a placement packs",
		Long: "Pack offers a scenario's jobs in a random order, and then random copies of them, until they have asked for --demand times the fleet's GPUs.\n" +
			"A job that does not fit is dropped. The result is the share of the GPUs that are allocated.",
		Example: "  rackcast pack scenario.yaml --set policy.placement=least-waste",
	}
	flags.register(command)
	asJSON := jsonFlag(command)
	dir := command.Flags().StringP("output", "o", defaultFolder, "the folder for "+study.PackingFile)
	demand := command.Flags().Float64("demand", 1.3, "the GPUs to ask for, as a multiple of the fleet's")
	replicates := command.Flags().Int("replicates", 10, "the number of random orders")
	command.RunE = func(command *cobra.Command, args []string) error {
		var problems problem.List
		problem.Between(&problems, "--demand", demand, 0.01, 10)
		problem.Between(&problems, "--replicates", replicates, 1, 10_000)
		source, err := flags.source(args)
		if err = errors.Join(err, problems.Err()); err != nil {
			return err
		}
		source.Timeless = true
		scenario, err := scenarios.Load(command.Context(), source, table)
		if err != nil {
			return err
		}
		packing, err := writeAlone(*dir, study.PackingFile, func() (*study.Packing, error) {
			return study.Pack(command.Context(), scenario, *demand, *replicates)
		})
		if err != nil {
			return err
		}
		printRemarks(command, scenario.Inputs.Remarks)
		defer command.PrintErrln("\nResults:", human.Text(filepath.Join(*dir, study.PackingFile)))
		if *asJSON {
			return printJSON(command, packing)
		}
		return printText(command, reports.Packing(packing))
	}
	return command
}

// writeAlone stores an answer as one JSON file, beside whatever else a results folder holds.
func writeAlone[T any](dir, name string, answer func() (T, error)) (result T, err error) {
	draft, err := folder.Begin(dir)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, draft.Close()) }()
	if err := draft.Check(name); err != nil {
		return result, err
	}
	if result, err = answer(); err != nil {
		return result, err
	}
	data, err := json.MarshalIndent(result, "", "  ")
	if err == nil {
		err = draft.WriteFile(name, append(data, '\n'))
	}
	if err != nil {
		return result, err
	}
	return result, draft.Commit(draft.Others()...)
}
