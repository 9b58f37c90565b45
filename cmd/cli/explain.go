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
		Use:   "explain [SCENARIO] {JOB | --node NODE}",
		Short: "Say why one job waited, restarted or never ran, or why a node was not consolidated",
		Example: `  rackcast explain scenario.yaml 812
  rackcast explain scenario.yaml 812 --set policy.scheduler=backfill --json
  rackcast explain scenario.yaml --node h100-3`,
	}
	flags.register(command)
	asJSON := jsonFlag(command)
	replicate := command.Flags().Int("replicate", 0, "follow the job in this one of a study's draws of the demand; 0 is the workload as it is")
	node := command.Flags().String("node", "", "follow this node, in place of a job")
	command.Args = func(command *cobra.Command, args []string) error {
		if *node != "" {
			return cobra.MaximumNArgs(1)(command, args)
		}
		return cobra.RangeArgs(1, 2)(command, args)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		var id string
		if *node == "" {
			id, args = args[len(args)-1], args[:len(args)-1]
		}
		if len(args) == 0 && isYAML(id) {
			return problem.Newf("give the id of a job after the scenario; a run's jobs table has them")
		}
		source, err := flags.source(args)
		if err != nil {
			return err
		}
		if source.Replicate = *replicate; *replicate < 0 {
			return problem.Problem{Field: "--replicate", Message: "is negative; replicates count from 0"}
		}
		progress := startProgress(command.ErrOrStderr(), "Replaying")
		var life *explain.Life
		var stay *explain.Stay
		scenario, err := scenarios.Load(command.Context(), source, table)
		if err == nil && *node != "" {
			stay, err = explain.Node(command.Context(), scenario, *node)
		} else if err == nil {
			life, err = explain.Job(command.Context(), scenario, id)
		}
		if progress.stop(); err != nil {
			return err
		}
		switch printRemarks(command, scenario.Inputs.Remarks); {
		case stay != nil && *asJSON:
			return printJSON(command, stay)
		case stay != nil:
			return reports.Stay(command.OutOrStdout(), stay)
		case *asJSON:
			return printJSON(command, life)
		}
		return reports.Life(command.OutOrStdout(), life)
	}
	return command
}
