package cli

import (
	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/reports"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study/explain"
)

func explainCommand(table policies.Table) *cobra.Command {
	var flags scenarioFlags
	command := &cobra.Command{
		Use:   "explain [SCENARIO] JOB",
		Short: "Say why one job waited, restarted or never ran",
		Example: `  rackcast explain scenario.yaml 812
  rackcast explain scenario.yaml 812 --set policy.scheduler=backfill --json`,
	}
	flags.register(command)
	asJSON := jsonFlag(command)
	replicate := command.Flags().Int("replicate", 0, "follow the job in this one of a study's draws of the demand; 0 is the workload as it is")
	command.Args = cobra.RangeArgs(1, 2)
	command.RunE = func(command *cobra.Command, args []string) error {
		id := args[len(args)-1]
		if len(args) == 1 && isYAML(id) {
			return problem.Newf("give the id of a job after the scenario; a run's jobs table has them")
		}
		source, err := flags.source(args[:len(args)-1])
		if err != nil {
			return err
		}
		if source.Replicate = *replicate; *replicate < 0 {
			return problem.Problem{Field: "--replicate", Message: "is negative; replicates count from 0"}
		}
		progress := startProgress(command.ErrOrStderr(), "Replaying")
		var life *explain.Life
		scenario, err := scenarios.Load(command.Context(), source, table)
		if err == nil {
			life, err = explain.Job(command.Context(), scenario, id)
		}
		if progress.stop(); err != nil {
			return err
		}
		if printRemarks(command, scenario.Inputs.Remarks); *asJSON {
			return printJSON(command, life)
		}
		return reports.Life(command.OutOrStdout(), life)
	}
	return command
}
