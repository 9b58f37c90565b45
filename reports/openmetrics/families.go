package openmetrics

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/rackcast/rackcast/sim/results"
)

// node is a GPU node over the intervals of the timeline.
type node struct {
	name string
	pool *results.Pool
	// allocation is the share of the pool's GPUs a node that pods held, and gpus the mean number that it had.
	allocation, gpus []float64
}

// nodesOf returns the nodes of the heat map. A result says how many GPUs the fleet had, but not on which of the nodes that
// come and go. So each node has what it was seen to hold, and the rest go to those that were there at the start, and then in order.
func nodesOf(result *results.Result) (nodes []node) {
	var first, later []int
	for _, band := range result.Heat {
		at := slices.IndexFunc(result.Summary.Inputs.Fleet, func(pool results.Pool) bool { return pool.Name == band.Pool })
		for number := band.FirstNode; at >= 0 && number < band.FirstNode+band.Nodes; number++ {
			pool := &result.Summary.Inputs.Fleet[at]
			if number < pool.Nodes && pool.Delivered == 0 {
				first = append(first, len(nodes))
			} else {
				later = append(later, len(nodes))
			}
			nodes = append(nodes, node{fmt.Sprint(pool.Name, "-", number), pool, band.Allocation, make([]float64, len(result.Timeline))})
		}
	}
	order := append(first, later...) //nolint:gocritic // Neither is used again.
	for i, interval := range result.Timeline {
		spare := interval.Capacity
		for _, n := range nodes {
			spare -= n.held(i)
		}
		for _, index := range order {
			const rounding = 1e-6
			n := &nodes[index]
			free := max(0, min(spare, float64(n.pool.GPUs)-n.held(i)))
			n.gpus[i], spare = math.Round((n.held(i)+free)/rounding)*rounding, spare-free
		}
	}
	return nodes
}

func (n *node) held(interval int) float64 { return n.allocation[interval] * float64(n.pool.GPUs) }

// always makes a series that exists throughout.
func always(labels string, value func(interval int) float64) series {
	return series{labels, func(i int) (float64, bool) { return value(i), true }}
}

func one(int) float64 { return 1 }

func familiesOf(result *results.Result) []*family {
	var families []*family
	gauge := func(name, help string) *family {
		families = append(families, &family{name: name, help: help})
		return families[len(families)-1]
	}
	timeline := result.Timeline
	busy := gauge("DCGM_FI_DEV_GPU_UTIL", "Share of the GPUs of the node that pods held, in percent.")
	info := gauge("kube_node_info", "A simulated GPU node.")
	capacity := gauge("kube_node_status_capacity", "GPUs of the node.")
	allocatable := gauge("kube_node_status_allocatable", "GPUs of the node.")
	requests := gauge("kube_pod_container_resource_requests", "GPUs held on a node, or waited for. One pod stands for all of them.")
	phase := gauge("kube_pod_status_phase", "The phase of those pods.")
	gpuResource := labels("resource", "nvidia_com_gpu", "unit", "integer")
	pod := func(name string) string { return labels("namespace", "rackcast", "pod", name, "uid", name) }

	for _, n := range nodesOf(result) {
		add := func(f *family, labels string, value func(int) float64) {
			f.series = append(f.series, series{labels, func(i int) (float64, bool) { return value(i), n.gpus[i] > 0 }})
		}
		for index := range n.pool.GPUs {
			gpu := strconv.Itoa(index)
			add(busy, labels("instance", n.name, "Hostname", n.name, "gpu", gpu, "device", "nvidia"+gpu, "UUID", "GPU-"+n.name+"-"+gpu, "modelName", n.pool.GPU),
				func(i int) float64 { return 100 * n.allocation[i] })
		}
		onNode := labels("node", n.name)
		add(info, onNode, one)
		add(capacity, onNode+gpuResource, func(i int) float64 { return n.gpus[i] })
		add(allocatable, onNode+gpuResource, func(i int) float64 { return n.gpus[i] })
		add(requests, pod("on-"+n.name)+labels("container", "jobs")+onNode+gpuResource, n.held)
		add(phase, pod("on-"+n.name)+labels("phase", "Running"), one)
	}
	requests.series = append(requests.series, always(pod("waiting")+labels("container", "jobs")+gpuResource, func(i int) float64 { return timeline[i].WaitingGPUs }))
	phase.series = append(phase.series, always(pod("waiting")+labels("phase", "Pending"), one))

	gauge("rackcast_gpus", "GPUs of the fleet, by state.").series = []series{
		always(labels("state", "allocated"), func(i int) float64 { return timeline[i].Allocated }),
		always(labels("state", "fragmented"), func(i int) float64 { return timeline[i].Fragmented }),
		always(labels("state", "blocked"), func(i int) float64 { return timeline[i].Blocked }),
		always(labels("state", "idle"), func(i int) float64 { return timeline[i].Idle }),
		always(labels("state", "unavailable"), func(i int) float64 { return timeline[i].Unavailable }),
	}
	gauge("rackcast_jobs", "Jobs, by state.").series = []series{
		always(labels("state", "running"), func(i int) float64 { return timeline[i].RunningJobs }),
		always(labels("state", "waiting"), func(i int) float64 { return timeline[i].WaitingJobs }),
	}
	used, borrowed := gauge("rackcast_queue_used_gpus", "GPUs of quota in use."), gauge("rackcast_queue_borrowed_gpus", "Those of them that are borrowed.")
	for _, use := range result.QueueUse {
		used.series = append(used.series, always(labels("queue", use.Queue), func(i int) float64 { return use.Used[i] }))
		borrowed.series = append(borrowed.series, always(labels("queue", use.Queue), func(i int) float64 { return use.Borrowed[i] }))
	}
	if power := result.Power; len(power) > 0 {
		gauge("rackcast_power_watts", "What the nodes drew.").series = []series{always("", func(i int) float64 { return 1000 * power[i].KW })}
		gauge("rackcast_gpu_temperature_celsius", "Mean temperature of the working GPUs.").series = []series{
			{"", func(i int) (float64, bool) { return power[i].Temperature, power[i].Temperature != 0 }},
		}
	}
	return families
}
