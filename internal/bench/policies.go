package main

import "fmt"

// policy is a row of the table.
type policy struct {
	name string
	// target divides the floor's rate to give the rate that the steady workload must reach.
	target float64
	// upstreamJobs, unless zero, is few enough for the policy's upstream engine.
	upstreamJobs int
	settings     func(workload) []string
}

var policies = []policy{
	{"fifo", 15, 0, scheduler("fifo")},
	{"backfill", 15, 0, scheduler("backfill")},
	{"sjf", 15, 0, scheduler("sjf")},
	{"kube", 40, 20_000, scheduler("kube")},
	{"kueue+kube", 75, 20_000, kueue},
	{"volcano", 75, 1500, volcano},
	{"slurm", 75, 0, scheduler("slurm")},
	{"kueue+kube+models", 150, 0, everyModel},
}

func scheduler(name string) func(workload) []string {
	return func(workload) []string { return []string{"policy.scheduler=" + name, "policy.gangs=all-or-nothing"} }
}

// kueue gives the backlog its queues, with preemption and fair sharing, and sizes them to the fleet.
func kueue(w workload) []string {
	settings := append(scheduler("kube")(w), "policy.admission=kueue")
	if w.example != "backlog" {
		return settings
	}
	settings = append(settings, "manifests=[queues.yaml]")
	for _, queue := range "abcd" {
		for resource, perNode := range []int{8, 192, 2 << 40} {
			settings = append(settings, fmt.Sprintf("manifests.ClusterQueue.%c.spec.resourceGroups.0.flavors.0.resources.%d.nominalQuota=%d", queue, resource, perNode*w.nodes/4))
		}
	}
	return settings
}

// volcano gives the backlog preempt and reclaim.
func volcano(w workload) []string {
	if w.example != "backlog" {
		return []string{"policy.scheduler=volcano"}
	}
	return []string{"policy.scheduler=volcano", "manifests=[volcano-scheduler.conf]"}
}

// everyModel has GPUs throttle in the afternoons, and a store that is sometimes saturated.
func everyModel(w workload) []string {
	return append(kueue(w), "fleet.h100.domains={rack: 4, block: 32}",
		"classes=[{match: {}, image: {size: 10G}, read: 50MB/s}, {match: {team: a}, dataset: {size: 100G}}]",
		"models.speed={reference: H200}", "models.fabric={levels: [{label: block, oversubscription: 2}]}",
		"models.faults={}", "models.checkpoint={}", "models.thermal={inlet_c: 37, daily_swing_c: 4}", fmt.Sprintf("models.storage={store: %dMB/s, cache: 1T}", 280*w.nodes))
}
