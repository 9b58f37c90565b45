package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/buildinfo"
	"github.com/rackcast/rackcast/sim/results"
)

func versionCommand() *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		build := struct {
			Version       string `json:"version"`
			Go            string `json:"go"`
			Platform      string `json:"platform"`
			ResultsFormat int    `json:"results_format"`
		}{buildinfo.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, results.Format}
		if *asJSON {
			return printJSON(command, build)
		}
		return printText(command, fmt.Sprintf("rackcast %s (%s, %s; results format %d)\n", build.Version, build.Go, build.Platform, build.ResultsFormat))
	}
	return command
}
