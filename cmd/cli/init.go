package cli

import (
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/scenarios"
)

func initCommand() *cobra.Command {
	var example string
	command := &cobra.Command{
		Use:   "init [FILE.yaml | FOLDER]",
		Short: "Write a commented scenario to edit",
		Long:  "Write a commented scenario to edit: to the file named, or as scenario.yaml in the folder named or in this one.",
		Args:  cobra.MaximumNArgs(1),
	}
	exampleFlag(command, &example, defaultExample)
	force := forceFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		source, err := scenarios.Example(example)
		if err != nil {
			return err
		}
		path := filepath.Join(args...)
		if !isYAML(path) {
			path = filepath.Join(path, "scenario.yaml")
		}
		err = writeNew(path, *force, func(w io.Writer) error {
			_, err := w.Write(source.Text)
			return err
		})
		if err != nil {
			return err
		}
		return printText(command, "Wrote "+human.Text(path)+". Edit it, then give it to `rackcast run`.\n")
	}
	return command
}
