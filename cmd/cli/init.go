package cli

import (
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/problem"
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
		paths, texts := []string{path}, [][]byte{source.Text}
		for _, name := range slices.Sorted(maps.Keys(source.Manifests)) {
			paths, texts = append(paths, filepath.Join(filepath.Dir(path), name)), append(texts, source.Manifests[name])
		}
		if err := writeAllNew(paths, texts, *force); err != nil {
			return err
		}
		if len(paths) > 1 {
			return printText(command, "Wrote "+human.Text(strings.Join(paths, " and "))+". Edit them, then give the first to `rackcast run`.\n")
		}
		return printText(command, "Wrote "+human.Text(path)+". Edit it, then give it to `rackcast run`.\n")
	}
	return command
}

// writeAllNew writes no file if any is in the way: a scenario must not come to name somebody else's manifests.
func writeAllNew(paths []string, texts [][]byte, force bool) error {
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			return problem.Problem{File: path, Message: "is the name of the example's manifests; choose another for the scenario"}
		} else if err := checkNew(path, force); err != nil {
			return err
		}
	}
	for i, path := range paths {
		err := writeNew(path, force, func(w io.Writer) error {
			_, err := w.Write(texts[i])
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
