package cli_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/rackcast/rackcast/internal/random"
)

// mixture is a random scenario: any policy with any models, on a small and crowded fleet.
type mixture struct {
	*rand.Rand
	scheduler, admission, autoscaler string
	sites, spot, services            bool
}

func (m *mixture) oneIn(n int) bool { return m.IntN(n) == 0 }

func (m *mixture) oneOf(choices ...string) string { return choices[m.IntN(len(choices))] }

// maybe returns one of the choices once in n times, and otherwise nothing.
func (m *mixture) maybe(n int, choices ...string) string {
	if m.oneIn(n) {
		return m.oneOf(choices...)
	}
	return ""
}

func (m *mixture) kubernetes() bool { return m.scheduler == "kube" || m.scheduler == "volcano" }

// drawMixture returns the contents of a scenario's files, by name. It avoids the commonest combinations that are refused.
func drawMixture(seed uint64) map[string]string {
	m := &mixture{Rand: random.Stream(seed, "soak", ""), admission: "none"}
	m.scheduler = m.oneOf("fifo", "sjf", "backfill", "slurm", "kube", "kube", "kube", "volcano")
	m.autoscaler = m.oneOf("none", "none", "cluster-autoscaler")
	if m.scheduler == "kube" && m.oneIn(3) {
		m.autoscaler = "karpenter"
	}
	if m.scheduler != "slurm" && m.scheduler != "volcano" {
		if m.oneIn(3) {
			m.admission = "kueue"
		} else {
			m.sites = m.autoscaler != "karpenter" && m.oneIn(4)
		}
	}
	m.spot, m.services = m.oneIn(3), m.scheduler != "slurm" && m.oneIn(3)
	window := m.maybe(3, "horizon: 8h\n")
	if m.services {
		window = "horizon: 8h\n"
	}
	scenario := fmt.Sprintf("seed: %d\nworkload: [{trace: jobs.csv}]\n", seed) + window + m.maybe(3, "warmup: 1h\n") + m.maybe(4, "drain: 0s\n", "drain: 2h\n")
	scenario += m.fleet() + m.policy() + m.classes() + m.models() + m.serving()
	files := map[string]string{"jobs.csv": m.jobs()}
	if m.admission == "kueue" && !m.oneIn(3) {
		files["queues.yaml"], scenario = m.queues(), scenario+"manifests: [queues.yaml]\n"
	}
	files["scenario.yaml"] = scenario
	return files
}

func (m *mixture) fleet() string {
	pools := []string{
		fmt.Sprintf("name: base, nodes: %d, gpu: H100, domains: {rack: 2}, ", 2+m.IntN(3)) + m.oneOf("price: 20", "price: 9, upfront: 30, term: "+m.oneOf("7h", "1y", "1y"),
			"own: {purchase: 200000, kw: 7, price_per_kwh: 0.1, hosting: 900}", "price: 20, capacity: reserved"),
		fmt.Sprintf("name: more, nodes: %d, gpu: A100-80GB, gpus: %s, price: 7", 1+m.IntN(2), m.oneOf("4", "8")),
	}
	if m.autoscaler != "none" {
		pools[1] += ", max: 5, boot: " + m.oneOf("0s", "4m")
	}
	if m.spot {
		pools[1] += ", capacity: spot"
	}
	if m.scheduler != "slurm" && m.oneIn(3) {
		cuts := []string{"mig: [3g.40gb, 2g.20gb, 2x1g.10gb]", "sharing: {time_slicing: 4}", "sharing: {mps: 2, rename: true}"}
		if m.scheduler != "volcano" && m.autoscaler != "karpenter" {
			cuts = append(cuts, "mig: dynamic")
		}
		pools = append(pools, "name: cut, nodes: 1, gpu: H100, gpus: 2, price: 5, "+m.oneOf(cuts...))
	}
	if m.oneIn(4) {
		pools = append(pools, "name: late, nodes: 1, gpu: H100, price: 11, delivered: 3h")
	}
	if m.oneIn(4) {
		pools = append(pools, "name: cpus, nodes: 1, cpu: 32, memory: 256Gi, price: 1")
	}
	text := "fleet:\n"
	for i, pool := range pools {
		if m.sites {
			pool += ", site: " + []string{"ours", "cloud"}[i%2]
		}
		text += "  - {" + pool + "}\n"
	}
	if m.sites {
		text += "sites: [{name: ours}, {name: cloud" + m.maybe(2, ", after: 20m") + m.maybe(3, ", budget: 60") +
			m.maybe(2, ", transfer: {per_gpu: 50G, price_per_gb: 0.02, bandwidth: 10Gb/s}") + "}]\n"
	}
	return text
}

func (m *mixture) policy() string {
	text := fmt.Sprintf("policy: {scheduler: %s, admission: %s, autoscaler: %s", m.scheduler, m.admission, m.autoscaler)
	if m.scheduler == "kube" {
		text += m.maybe(2, ", gangs: all-or-nothing")
	} else if !m.kubernetes() && m.scheduler != "slurm" {
		text += m.maybe(2, ", placement: first-fit", ", placement: spread", ", placement: topology", ", placement: least-left", ", placement: fgd", ", placement: least-waste")
	}
	if m.scheduler != "slurm" {
		text += m.maybe(2, ", restart: whole", ", restart: lost-pods", ", restart: lost-pods")
	}
	return text + "}\n"
}

func (m *mixture) classes() string {
	text := "classes:\n  - {name: plain, busy: 0.5, load: 0.9, image: {name: base, size: 6G}}\n" +
		"  - {name: heavy, communication: 0.3, compute_bound: 0.8, dataset: {name: corpus, size: 100G}, read: 400MB/s}\n  - {name: pliant"
	if m.scheduler != "slurm" && !m.sites && m.oneIn(2) {
		text += ", elastic: {resize: " + m.oneOf("0s", "2m") + m.maybe(2, ", min: 1", ", min: 2") + m.maybe(2, ", max: 4", ", max: 12") + m.maybe(2, ", speedup: {1: 1, 2: 1.8, 8: 5}") + "}"
	}
	return text + "}\n"
}

func (m *mixture) models() string {
	models := m.maybe(3, "  speed: {reference: A100-80GB}\n") + m.maybe(4, "  fabric: {network: ethernet}\n", "  fabric: {levels: [{label: rack, oversubscription: 4}]}\n") +
		m.maybe(4, "  storage: {}\n", "  storage: {store: 2GB/s, cache: 150G}\n") +
		m.maybe(4, "  thermal: {price_per_kwh: 0.1}\n", "  thermal: {inlet_c: 38, daily_swing_c: 4, cap_w: 350, faults: [{at: 2h, for: 1h, rise_c: 20}]}\n") +
		m.maybe(2, "  checkpoint: {interval: 10m}\n", "  checkpoint: {interval: 20m, write: 20s, stall: 5s, on_sigterm: true}\n", "  checkpoint: {interval: never, max_restarts: 1}\n")
	if m.oneIn(2) {
		models += "  faults: {repair: {median: 30m, sigma: 0.5, max: 2h}, " + m.oneOf("node_rate: 1500", "gpu_rate: 200", "node_rate: 0") + m.maybe(3, ", detect: 0s") +
			m.maybe(4, ", pools: {base: {spares: 1, swap: 5m}}") +
			m.maybe(2, ", events: [{kind: outage, at: 2h, for: 1h}]", ", events: [{kind: drain, at: 1h, for: 30m, pool: base, batch: 1}, {kind: outage, at: 90m, for: 1h, selector: rack=base.0}]") + "}\n"
	}
	if m.spot {
		models += "  spot: {lifetime: 4h" + m.maybe(2, ", together: 0.5") + m.maybe(2, ", shortage: 30m") + m.maybe(2, ", cloud: aws", ", cloud: gcp") + "}\n"
	}
	if models == "" {
		return ""
	}
	return "models:\n" + models
}

func (m *mixture) serving() (text string) {
	if !m.services {
		return ""
	}
	for i := range 1 + m.IntN(2) {
		text += fmt.Sprintf("  - {name: s%d, team: t%d, priority: %s, ", i, i, m.oneOf("0", "1000")) + m.oneOf("gpus: 1", "gpus: 2", "gpus: 0.5", "gpus: 4, pods: 2", "gpus: 0, cpu: 2") +
			m.maybe(3, ", class: plain", ", class: heavy", ", class: pliant") + m.maybe(3, ", startup: 0s") +
			m.oneOf(", latency: 2s, concurrency: 8, slo: 5s", ", llm: {prefill: 20000, decode: 1600, batch: 16, prompt: 800, output: 200}",
				", llm: {prefill: 9000, decode: 900, batch: 16, prompt: 800, output: 100}, prefill: {gpus: 1, replicas: 1}") +
			", load: {" + m.oneOf("rate: 4", "rate: 6, daily: 0.8", "rate: 0.002", "rate: 2, spikes: [{at: 2h, for: 30m, factor: 8}]") + "}" +
			m.oneOf(", replicas: 2", ", autoscale: {max: 5, metric: busy, target: 0.7}", ", autoscale: {kind: kpa, max: 4}", ", autoscale: {kind: keda, max: 4, metric: rps, target: 3}") +
			m.maybe(3, ", updates: [{at: 3h}]", ", updates: [{at: 1h, every: 2h, canary: 1, bake: 10m}]") + "}\n"
	}
	return "services:\n" + text
}

// jobs has ties, jobs of no length, jobs that never fit and, in some draws, pipelines.
func (m *mixture) jobs() string {
	text, pipelines, submit := "id,submit,duration,gpus,pods,cpu,team,priority,class,after\n", m.oneIn(2), 0
	for id := range 60 {
		var after []string
		for range m.IntN(3) {
			if pipelines && id%6 > 0 {
				after = append(after, fmt.Sprint("j", id-1-m.IntN(id%6)))
			}
		}
		size := m.oneOf("1,", "1,", "2,", "4,", "8,", "0.25,", "0.5,", "0,", "4,4", "8,2", "6,3", "12,", "16,2")
		if m.oneIn(60) {
			size = "512,"
		}
		text += fmt.Sprintf("j%d,%d,%d,%s,%d,t%d,%s,%s,%s\n", id, submit, m.IntN(13)*450, size, 1+m.IntN(12), m.IntN(3),
			m.oneOf("0", "0", "100"), m.oneOf("plain", "heavy", "pliant"), strings.Join(after, " "))
		submit += m.IntN(4) * 300
	}
	return text
}

func (m *mixture) queues() string {
	const object = "---\napiVersion: kueue.x-k8s.io/v1beta2\nkind: %s\nmetadata: {%s}\nspec: {%s}\n"
	text := fmt.Sprintf(object, "ResourceFlavor", "name: any", "")
	for i := range 3 {
		text += fmt.Sprintf(object, "ClusterQueue", fmt.Sprint("name: t", i), "cohortName: all, namespaceSelector: {}"+m.maybe(3, ", queueingStrategy: StrictFIFO")+
			m.maybe(2, ", preemption: {reclaimWithinCohort: Any}", ", preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}")+
			", resourceGroups: [{coveredResources: [nvidia.com/gpu], flavors: [{name: any, resources: [{name: nvidia.com/gpu, nominalQuota: "+m.oneOf("4", "8", "16")+"}]}]}]")
		text += fmt.Sprintf(object, "LocalQueue", fmt.Sprint("name: default, namespace: t", i), fmt.Sprint("clusterQueue: t", i))
	}
	return text + "---\napiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nresources: {excludeResourcePrefixes: [cpu, memory, nvidia.com/mig, nvidia.com/gpu.shared]}\n" +
		m.maybe(2, "waitForPodsReady: {timeout: 15m}\n")
}
