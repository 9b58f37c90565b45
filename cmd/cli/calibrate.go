package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/strictyaml"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/reports"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/scenarios/study/calibrate"
)

func calibrateCommand(table policies.Table) *cobra.Command {
	var flags studyFlags
	request := calibrate.Request{Policies: table}
	command := &cobra.Command{
		Use:   "calibrate SCENARIO",
		Short: "Set simulated waits against recorded ones, on jobs that the fit has not seen",
		Long: "Calibrate fits a few settings on the first part of a trace that has recorded starts, and reports the error on the rest,\n" +
			"beside that of two naive forecasts: no waits, and the waits of the first part.",
		Example: `  rackcast calibrate scenario.yaml
  rackcast calibrate scenario.yaml --split 2025-03-01 --vary policy.slurm.priority.half_life=1d,7d,28d`,
	}
	flags.scenarioFlags.register(command)
	flags.registerVary(command)
	flags.asJSON = jsonFlag(command)
	command.Flags().StringVarP(&flags.dir, "output", "o", defaultFolder, "the folder for "+calibrate.File+" and the report")
	command.Flags().IntVar(&flags.workers, "workers", 0, "runs at a time (default: one for each core)")
	command.Flags().BoolVar(&flags.noReport, "no-report", false, "write no HTML or PNG")
	command.Flags().StringVar(&request.Split, "split", "0.5", "where the held-out part begins: a share of the jobs, an offset such as 60d, or a date")
	command.Flags().BoolVar(&request.NoFit, "no-fit", false, "compare the scenario as it is written")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		var problems problem.List
		for _, text := range flags.Vary {
			axis, err := study.ParseAxis(text)
			if request.Axes = append(request.Axes, axis); err != nil {
				problems.Addf("--vary "+strictyaml.Printable(text), "%v", err)
			}
		}
		if request.NoFit && len(flags.Vary) > 0 {
			problems.Addf("--no-fit", "fits nothing, and --vary names what to fit; give one")
		}
		request.Source, err = flags.source(args)
		if err = errors.Join(err, problems.Err()); err != nil {
			return err
		}
		var c *calibrate.Calibration
		err = flags.conduct(command, table, []string{calibrate.File}, func(runner *study.Runner) (files []reports.File, err error) {
			request.Workers, request.Progress = flags.workers, runner.Progress
			if c, err = calibrate.Run(command.Context(), request); err == nil && !flags.noReport {
				files, err = reports.RenderCalibration(c)
			}
			if err != nil {
				return nil, err
			}
			return appendJSON(files, calibrate.File, c)
		})
		if err != nil {
			return err
		}
		printRemarks(command, c.Summary.Inputs.Remarks)
		defer flags.printPlace(command)
		if *flags.asJSON {
			return printJSON(command, c)
		}
		return reports.Calibration(command.OutOrStdout(), c)
	}
	return command
}
