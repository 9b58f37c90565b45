package cli_test

import (
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/scenarios"
)

// BenchmarkReplay leaves out reading and writing, for profiles of the engine. `make bench` times the whole.
func BenchmarkReplay(b *testing.B) {
	const generate = "workload.0.generate."
	for _, variant := range []struct{ name, example, override string }{
		{"steady", "steady", "seed=1"},
		{"steady-12500", "steady", "fleet.h100.nodes=12500"},
		{"steady-shared", "steady", "fleet.h100.sharing.time_slicing=2"},
		{"backlog", "backlog", "seed=1"},
		{"backlog-12500", "backlog", "fleet.h100.nodes=12500"},
		{"backlog-limits", "backlog", generate + "limit_factor=3"},
		{"backlog-shares", "backlog", generate + "sizes=[{gpus: 0.13}, {gpus: 0.27}, {gpus: 0.5}, {gpus: 0.81}, {gpus: 1}, {gpus: 8, weight: 0.2}]"},
	} {
		for _, scheduler := range []string{"fifo", "backfill", "sjf", "kube", "kueue", "volcano"} {
			b.Run(variant.name+"/"+scheduler, func(b *testing.B) {
				source, err := scenarios.Example(variant.example)
				if err != nil {
					b.Fatal(err)
				}
				source.Overrides = []string{variant.override, "policy.scheduler=" + scheduler, "policy.gangs=all-or-nothing"}
				if scheduler == "kueue" {
					source.Overrides = append(source.Overrides, "policy.scheduler=kube", "policy.admission=kueue")
					if variant.name == "backlog" {
						source.Overrides = append(source.Overrides, "manifests=[queues.yaml]")
					}
				}
				if scheduler == "volcano" && variant.example == "backlog" {
					source.Overrides = append(source.Overrides, "manifests=[volcano-scheduler.conf]")
				}
				scenario, err := scenarios.Load(b.Context(), source, cli.Policies())
				if err != nil {
					b.Fatal(err)
				}
				completed := 0
				for b.Loop() {
					result, err := scenario.Run(b.Context(), nil)
					if err != nil {
						b.Fatal(err)
					}
					completed += result.Summary.Jobs.Completed
				}
				b.ReportMetric(float64(completed)/b.Elapsed().Seconds(), "jobs/s")
			})
		}
	}
}
