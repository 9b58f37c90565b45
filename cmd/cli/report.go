package cli

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/folder"
	"github.com/rackcast/rackcast/reports"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/sim/results"
)

func reportCommand() *cobra.Command {
	var to string
	command := &cobra.Command{
		Use:               "report [FOLDER]",
		Short:             "Draw the report again from a results folder",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	asJSON := jsonFlag(command)
	command.Flags().StringVarP(&to, "output", "o", "", "the folder for the report (default: the results folder)")
	command.RunE = func(command *cobra.Command, args []string) error {
		from := defaultFolder
		if len(args) > 0 {
			from = args[0]
		}
		if to == "" {
			to = from
		}
		result, err := redraw(command.Context(), from, to)
		if err != nil {
			return err
		}
		defer command.PrintErrln("\nReport:", human.Text(filepath.Join(to, reportFile)))
		return printSummary(command, result, *asJSON)
	}
	return command
}

func redraw(ctx context.Context, from, to string) (_ *results.Result, err error) {
	draft, err := folder.Begin(to)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, draft.Close()) }()
	result, err := results.Read(from)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(draw(draft, result), ctx.Err()); err != nil {
		return nil, err
	}
	return result, draft.Commit(othersBut(draft)...)
}

// othersBut returns what earlier commands wrote and a draft should keep: all but the report and the files named.
func othersBut(draft *folder.Draft, outdated ...string) []string {
	return slices.DeleteFunc(draft.Others(), func(name string) bool {
		return name == reportFile || strings.HasPrefix(name, "charts/") || slices.Contains(outdated, name)
	})
}

func draw(draft *folder.Draft, result *results.Result) error {
	files, err := reports.Render(result)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := draft.WriteFile(file.Name, file.Data); err != nil {
			return err
		}
	}
	return nil
}

func printSummary(command *cobra.Command, result *results.Result, asJSON bool) error {
	if asJSON {
		return printJSON(command, &result.Summary)
	}
	return reports.Terminal(command.OutOrStdout(), result)
}
