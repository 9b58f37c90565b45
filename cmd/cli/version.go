package cli

import (
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/buildinfo"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/sim/results"
)

func versionCommand(table policies.Table) *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Print the version, and those of the systems that it runs", Args: cobra.NoArgs}
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		build := struct {
			Version       string `json:"version"`
			Go            string `json:"go"`
			Platform      string `json:"platform"`
			ResultsFormat int    `json:"results_format"`
			// Upstream has the release of each real system, by the name of its policy.
			Upstream map[string]string `json:"upstream"`
		}{buildinfo.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, results.Format, map[string]string{}}
		for name, system := range table.AdmissionSystems {
			build.Upstream[name] = system.Upstream
		}
		for name, system := range table.SchedulerSystems {
			build.Upstream[name] = system.Upstream
		}
		for name, system := range table.AutoscalerSystems {
			build.Upstream[name] = system.Upstream
		}
		if *asJSON {
			return printJSON(command, build)
		}
		text := fmt.Sprintf("rackcast %s (%s, %s; results format %d)\n", build.Version, build.Go, build.Platform, build.ResultsFormat)
		for _, name := range slices.Sorted(maps.Keys(build.Upstream)) {
			text += name + ": " + build.Upstream[name] + "\n"
		}
		return printText(command, text)
	}
	return command
}
