package cli

import (
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/reports"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study"
)

const defaultBudget = time.Minute

func verifyCommand(table policies.Table) *cobra.Command {
	var flags scenarioFlags
	command := &cobra.Command{
		Use:   "verify [SCENARIO]",
		Short: "Check that the fast and upstream engines make the same decisions on a scenario",
		Long: "Verify runs a stretch of a scenario on the real kube-scheduler, Kueue, Volcano or Karpenter and on Rackcast's fast model of it, and compares every decision.\n" +
			"By default the stretch starts at the peak of the backlog, and lasts for a minute of the upstream engine's work.",
		Example: `  rackcast verify scenario.yaml
  rackcast verify scenario.yaml --from 30d --span 7d`,
	}
	flags.register(command)
	asJSON := jsonFlag(command)
	dir := command.Flags().StringP("output", "o", defaultFolder, "the folder for "+study.VerificationFile)
	command.Flags().String("from", "", "the simulated time to start at, such as 30d or 0s (default: the peak of the backlog)")
	command.Flags().String("span", "", "the simulated time to compare, such as 7d (default: to the end)")
	command.Flags().String("budget", "", "the wall time that the upstream engine may take (default: 1m, or no limit with --from or --span)")
	command.RunE = func(command *cobra.Command, args []string) error {
		options, err := verifyOptions(command)
		if err != nil {
			return err
		}
		source, err := flags.source(args)
		if err != nil {
			return err
		}
		progress := startProgress(command.ErrOrStderr(), "Reading")
		options.Stage = progress.spin
		scenario, err := scenarios.Load(command.Context(), source, table)
		var verification *study.Verification
		if err == nil {
			verification, err = writeAlone(*dir, study.VerificationFile, func() (*study.Verification, error) {
				verification, err := study.Verify(command.Context(), scenario, options)
				return verification, errors.Join(err, command.Context().Err())
			})
		}
		if progress.stop(); err != nil {
			return err
		}
		printRemarks(command, scenario.Inputs.Remarks)
		defer command.PrintErrln("\nResults:", human.Text(filepath.Join(*dir, study.VerificationFile)))
		return printVerification(command, verification, *asJSON)
	}
	return command
}

func verifyOptions(command *cobra.Command) (options study.VerifyOptions, err error) {
	var problems problem.List
	span := func(flag string, least units.Time) *units.Time {
		if !command.Flags().Changed(flag) {
			return nil
		}
		span, err := units.ParseSpan(command.Flag(flag).Value.String())
		if err != nil {
			problems.Addf("--"+flag, "%v", err)
		} else if span < least {
			problems.Addf("--"+flag, "must be more than zero")
		}
		return &span
	}
	options.From = span("from", 0)
	if length := span("span", 1); length != nil {
		options.Span = *length
	} else if options.From == nil {
		options.Budget = defaultBudget
	}
	if budget := span("budget", 1); budget != nil {
		options.Budget = time.Duration(*budget) * time.Microsecond
	}
	return options, problems.Err()
}

func printVerification(command *cobra.Command, verification *study.Verification, asJSON bool) (err error) {
	if asJSON {
		printRemarks(command, reports.VerificationCaveats(verification))
		err = printJSON(command, verification)
	} else {
		err = reports.Verification(command.OutOrStdout(), verification)
	}
	switch {
	case err != nil:
		return err
	case verification.Verdict == study.Different:
		return errNotMet
	case verification.Verdict == study.Inconclusive:
		return errors.New("no decision was compared; raise --budget, or choose another stretch with --from and --span")
	}
	return nil
}
