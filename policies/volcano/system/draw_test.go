package system_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rackcast/rackcast/internal/random"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/kube/kubetest"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim/simtest"
)

func oneIn(rng *rand.Rand, n int) bool { return rng.IntN(n) == 0 }

// draw gives one of kube's crowded clusters a configuration, queues, and some pods that may not be evicted.
func draw(seed uint64) *kubetest.Scenario {
	rng, s := random.Stream(seed, "volcano", ""), kubetest.Draw(seed, "", "volcano")
	// The real preempt scores every node for every waiting pod, twice in each cycle.
	s.MostDecisions = 100
	if nodes := s.Fleet.Pools[0].Nodes * len(s.Fleet.Pools); nodes > 100 {
		filling := slices.IndexFunc(s.Jobs, func(job simtest.Job) bool { return job.Submit > 0 })
		s.Jobs, s.MostDecisions = s.Jobs[:min(len(s.Jobs), filling+10)], 2*nodes+100
	} else {
		s.Jobs = s.Jobs[:min(len(s.Jobs), 32)]
	}
	if oneIn(rng, 30) { // With no gangs and no voter but conformance, a job evicts its own pods.
		s.Manifests = append(s.Manifests, "{actions: 'enqueue, allocate, preempt', tiers: [{plugins: [{name: priority, enablePreemptable: false}, {name: conformance}, {name: predicates}]}]}")
	} else if !oneIn(rng, 12) {
		s.Manifests = append(s.Manifests, drawSettings(rng))
	}
	if !oneIn(rng, 4) {
		s.Manifests = append(s.Manifests, drawQueues(rng, s)...)
	}
	seen := map[*manifests.Template]bool{}
	for _, job := range s.Jobs {
		if job.Shape == nil || seen[manifests.TemplateOf(job.Shape.Sets[0].Pod)] {
			continue
		}
		template := manifests.TemplateOf(job.Shape.Sets[0].Pod)
		if seen[template] = true; oneIn(rng, 10) {
			template.Annotations = map[string]string{"volcano.sh/preemptable": "false"}
		} else if oneIn(rng, 10) {
			template.Spec.PriorityClassName = "system-cluster-critical"
		}
	}
	return s
}

func drawSettings(rng *rand.Rand) string {
	actions := kubetest.Pick(rng,
		"enqueue, allocate, backfill", "enqueue, allocate, preempt, reclaim, backfill", "enqueue, allocate, preempt, reclaim, backfill",
		"enqueue, allocate, backfill, reclaim, preempt", "enqueue, allocate, backfill, preempt", "enqueue, reclaim, allocate, backfill, preempt",
		"allocate, preempt, backfill", "enqueue, allocate, reclaim")
	if oneIn(rng, 8) {
		actions = strings.Join(shuffled(rng, strings.Split(actions, ", ")), ", ")
	}
	plugin := func(name, arguments string, switches ...string) string {
		for _, each := range switches {
			if oneIn(rng, 12) || each == "enablePreemptable" && name != "priority" && name != "conformance" && oneIn(rng, 2) {
				name += ", " + each + ": false"
			}
		}
		return fmt.Sprintf("{name: %s, arguments: {%s}}", name, arguments)
	}
	weights := func(keys ...string) (all string) {
		for _, key := range keys {
			if oneIn(rng, 3) {
				all += fmt.Sprintf("%s: %d, ", key, kubetest.Pick(rng, -1, 0, 0, 1, 3, 10))
			}
		}
		return all
	}
	var plugins []string
	maybe := func(absentOneIn int, plugin string) {
		if !oneIn(rng, absentOneIn) {
			plugins = append(plugins, plugin)
		}
	}
	maybe(12, plugin("priority", "", "enableJobOrder", "enableTaskOrder", "enablePreemptable", "enableJobStarving"))
	maybe(10, plugin("gang", "", "enableJobOrder", "enablePreemptable", "enableReclaimable", "enableJobReady", "enableJobPipelined", "enableJobStarving"))
	maybe(6, plugin("conformance", "", "enablePreemptable", "enableReclaimable"))
	first := len(plugins)
	maybe(2, plugin("overcommit", kubetest.Pick(rng, "", "", "overcommit-factor: 1", "overcommit-factor: 2.5"), "enableJobEnqueued"))
	maybe(6, plugin("drf", "", "enableJobOrder", "enablePreemptable"))
	plugins = append(plugins, plugin("predicates", ""))
	maybe(8, plugin(kubetest.Pick(rng, "proportion", "proportion", "capacity"), "",
		"enableQueueOrder", "enableReclaimable", "enabledOverused", "enabledAllocatable", "enablePreemptive", "enableJobEnqueued"))
	maybe(8, plugin("nodeorder", weights("leastrequested.weight", "mostrequested.weight", "balancedresource.weight", "nodeaffinity.weight", "tainttoleration.weight"), "enableNodeOrder"))
	maybe(4, plugin("binpack", weights("binpack.weight", "binpack.cpu", "binpack.memory", "binpack.resources."+kubetest.GPU)+
		kubetest.Pick(rng, "", "binpack.resources: "+kubetest.GPU, fmt.Sprintf("binpack.resources: '%s, %s'", kubetest.NIC, kubetest.GPU)), "enableNodeOrder"))
	if oneIn(rng, 5) {
		plugins, first = shuffled(rng, plugins), rng.IntN(len(plugins)+1)
	}
	return fmt.Sprintf("actions: %q\ntiers:\n- plugins: [%s]\n- plugins: [%s]", actions, strings.Join(plugins[:first], ", "), strings.Join(plugins[first:], ", "))
}

func shuffled(rng *rand.Rand, items []string) []string {
	items = slices.Clone(items)
	rng.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

// drawQueues gives some teams a queue. The others share the default one.
func drawQueues(rng *rand.Rand, s *kubetest.Scenario) (documents []string) {
	var gpus, cpus int
	for _, pool := range s.Fleet.Pools {
		gpus, cpus = gpus+pool.Nodes*int(pool.Node.GPU/units.Whole), cpus+pool.Nodes*int(pool.Node.CPU/units.Whole)
	}
	for _, name := range append([]string{"idle"}, kubetest.Teams[kubetest.Pick(rng, 0, 0, 0, 1, 2, 3):]...) {
		spec := fmt.Sprintf("weight: %d, priority: %d, reclaimable: %v", kubetest.Pick(rng, 1, 1, 2, 3, 7), kubetest.Pick(rng, 0, 0, 0, 0, 1), !oneIn(rng, 8))
		deserved := rng.IntN(1 + gpus/2)
		if !oneIn(rng, 4) {
			spec += fmt.Sprintf(", deserved: {%s: %d%s}", kubetest.GPU, deserved, kubetest.Pick(rng, "", fmt.Sprintf(", cpu: %d", rng.IntN(1+cpus/2))))
			if oneIn(rng, 4) {
				spec += fmt.Sprintf(", guarantee: {resource: {%s: %d}}", kubetest.GPU, kubetest.Pick(rng, deserved, rng.IntN(1+deserved)))
			}
		}
		if oneIn(rng, 3) {
			spec += fmt.Sprintf(", capability: {%s: %d%s}", kubetest.GPU, deserved+1+rng.IntN(gpus), kubetest.Pick(rng, "", ", memory: 200Gi", ", pods: 5"))
		}
		documents = append(documents, fmt.Sprintf("{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: %s}, spec: {%s}}", name, spec))
	}
	return documents
}
