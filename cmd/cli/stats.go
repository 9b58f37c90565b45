package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/reports/human"
	"github.com/rackcast/rackcast/sim/results"
	"github.com/rackcast/rackcast/traces"
)

func statsCommand(table policies.Table) *cobra.Command {
	var input traceFlags
	command := &cobra.Command{
		Use:   "stats TRACE|SCENARIO",
		Short: "Describe a trace, or a scenario's workload, without simulating it",
		Args:  cobra.ExactArgs(1),
	}
	input.register(command)
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		jobs, sources, err := input.read(command, args[0], table)
		if err != nil {
			return err
		}
		stats := traces.Describe(jobs)
		if !*asJSON {
			return printText(command, describeSources(sources)+"\n"+describeStats(&stats))
		}
		return printJSON(command, struct {
			Sources []results.Source `json:"sources"`
			traces.Stats
		}{sources, stats})
	}
	return command
}

func describeStats(stats *traces.Stats) string {
	span, peak := human.Duration(stats.Span), "if every job started when submitted"
	if stats.Origin != "" {
		span += " from " + stats.Origin
	}
	if stats.RecordedStarts > 0 {
		peak = "as recorded"
	}
	facts := [][]string{
		{"Jobs", fmt.Sprintf("%s, of which %s use GPUs", human.Count(stats.Jobs), human.Count(stats.GPUJobs))},
		{"Submitted over", span},
		{"GPU-hours", human.Fixed(stats.GPUHours, 2)},
		{"Peak GPUs", human.Number(stats.PeakGPUs) + " " + peak},
		{"Durations", describeSpread(stats.Durations)},
	}
	if stats.Waits.Count > 0 {
		facts = append(facts, []string{"Recorded waits", describeSpread(stats.Waits)})
	}
	if cpu := stats.CPUOnly; cpu != nil {
		facts = append(facts, []string{"With no GPU", human.Fixed(cpu.CPUHours, 2) + " CPU-hours, and at most " + human.Number(cpu.PeakCPUs) + " CPUs at once"})
		if cpu.Waits.Count > 0 {
			facts = append(facts, []string{"Their waits", describeSpread(cpu.Waits)})
		}
	}

	var sizes []string
	for _, class := range results.SizeClasses {
		if _, ok := stats.Sizes[class.Name]; ok {
			sizes = append(sizes, class.Name)
		}
	}
	teams := slices.SortedFunc(maps.Keys(stats.Teams), func(a, b string) int {
		return cmp.Or(cmp.Compare(stats.Teams[b].GPUHours, stats.Teams[a].GPUHours), cmp.Compare(a, b))
	})
	return human.Columns("ll", facts) + "\n" + groupTable("GPUs", sizes, stats.Sizes) + "\n" + groupTable("Team", teams, stats.Teams)
}

func describeSpread(spread results.Waits) string {
	return fmt.Sprintf("mean %s, median %s, p95 %s, longest %s", duration(spread.Mean), duration(spread.P50), duration(spread.P95), duration(spread.Max))
}

func duration(seconds *float64) string { return human.Optional(seconds, human.Duration) }

func groupTable(heading string, names []string, groups map[string]traces.Group) string {
	const mostRows = 15
	rows := [][]string{{heading, "Jobs", "GPU-hours", "Median run", "p95 run", "p95 wait"}}
	for _, name := range names[:min(mostRows, len(names))] {
		g := groups[name]
		rows = append(rows, []string{
			human.Clip(name, 30), human.Count(g.Jobs), human.Number(g.GPUHours),
			duration(g.Durations.P50), duration(g.Durations.P95), duration(g.Waits.P95),
		})
	}
	text := human.Columns("lrrrrr", rows)
	if len(names) > mostRows {
		text += fmt.Sprintf("and %s more; --json has all\n", human.Count(len(names)-mostRows))
	}
	return text
}
