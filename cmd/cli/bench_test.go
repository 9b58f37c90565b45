package cli_test

import (
	"fmt"
	"strings"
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

// BenchmarkServices replays a year of a million jobs, alone and beside 100 autoscaled services.
func BenchmarkServices(b *testing.B) {
	for _, variant := range []struct{ name, autoscale string }{{"none", ""}, {"busy", "metric: busy"}, {"rps", "metric: rps, target: 3.5"}} {
		var services []string
		for i := 0; i < 100 && variant.autoscale != ""; i++ {
			server := [...]string{"latency: 200ms", "llm: {prefill: 20000, decode: 1600, decode_alone: 60, batch: 48, prompt: 1200, output: 200}"}[i%2]
			kind := [...]string{"hpa", "keda", "kpa"}[i%3]
			if kind == "kpa" && variant.name == "busy" {
				kind = "hpa"
			}
			services = append(services, fmt.Sprintf("{name: s%d, priority: 10, gpus: 1, %s, load: {rate: %d, daily: 0.6, weekend: 0.7, peak_hour: %d}, autoscale: {kind: %s, max: 100, %s}}",
				i, server, 5+i*7%36, 8+i%11, kind, variant.autoscale))
		}
		b.Run(variant.name, func(b *testing.B) {
			source, err := scenarios.Example("steady")
			if err != nil {
				b.Fatal(err)
			}
			// At this load, a million jobs take a year.
			source.Overrides = []string{"horizon=365d", "fleet.h100.nodes=330", "workload.0.generate.load=0.215", "policy.scheduler=kube", "services=[" + strings.Join(services, ", ") + "]"}
			scenario, err := scenarios.Load(b.Context(), source, cli.Policies())
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				result, err := scenario.Run(b.Context(), nil)
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(result.Summary.Jobs.Completed), "jobs")
				b.ReportMetric(result.Summary.Window.LastSubmit/86400, "days")
			}
		})
	}
}
