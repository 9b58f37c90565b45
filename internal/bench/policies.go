package main

import "fmt"

// policy is a row of the table.
type policy struct {
	name string
	// target divides the floor's rate to give the rate that the steady workload must reach.
	target float64
	// beside, unless zero, is small enough for the policy's upstream engine.
	beside   workload
	settings func(workload) []string
}

var policies = []policy{
	{"fifo", 15, workload{}, scheduler("fifo")},
	{"backfill", 15, workload{}, scheduler("backfill")},
	{"sjf", 15, workload{}, scheduler("sjf")},
	{"kube", 40, workload{"steady", 1000, 20_000, 0}, scheduler("kube")},
	{"kueue+kube", 75, workload{"steady", 1000, 20_000, 0}, kueue},
	{"volcano", 75, workload{"steady", 1000, 1500, 0}, volcano},
	{"slurm", 75, workload{}, scheduler("slurm")},
	{"karpenter+kube", 400, workload{"steady", 50, 500, 0}, karpenter},
	{"kueue+kube+models", 150, workload{}, everyModel},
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

// karpenter consolidates, by its defaults, among nodes of three sizes. Only the steady workload has room to grow.
func karpenter(w workload) []string {
	most := w.nodes
	if w.example != "backlog" {
		most += w.nodes / 4
	}
	return append(scheduler("kube")(w), "policy.autoscaler=karpenter", fmt.Sprintf("fleet=["+
		"{name: h100, max: %d, boot: 4m, gpu: H100, gpus: 8, cpu: 192, memory: 2Ti, price: 32}, "+
		"{name: half, max: %d, boot: 4m, gpu: H100, gpus: 4, cpu: 96, memory: 1Ti, price: 17}, "+
		"{name: one, max: %[2]d, boot: 4m, gpu: H100, gpus: 1, cpu: 24, memory: 256Gi, price: 4.5}]", most, most/5))
}
