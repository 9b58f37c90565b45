package study

import (
	"context"
	"runtime"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/random"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study/figure"
	"github.com/rackcast/rackcast/sim"
)

// PackingFile is the name of a Packing in a results folder.
const PackingFile = "pack.json"

const (
	packingFormat = 1
	// mostPacked bounds the jobs of one experiment.
	mostPacked = 20_000_000
)

// Packing is pack.json: how much of a fleet a placement fills when no job ever ends.
type Packing struct {
	Format    int     `json:"format"`
	Name      string  `json:"name"`
	Placement string  `json:"placement"`
	Demand    float64 `json:"demand"`
	GPUs      float64 `json:"gpus"`
	// Jobs were drawn from, and Unschedulable left out since they could never fit.
	Jobs          int `json:"jobs"`
	Unschedulable int `json:"unschedulable"`
	// Allocation is the mean of the experiments' shares of the GPUs, and Low and High its 95% interval.
	Allocation  figure.Value `json:"allocation"`
	Low         figure.Value `json:"low"`
	High        figure.Value `json:"high"`
	Experiments []Experiment `json:"experiments"`
}

// Experiment is one order of arrival.
type Experiment struct {
	Allocation float64 `json:"allocation"`
	Placed     int     `json:"placed"`
	Dropped    int     `json:"dropped"`
}

// Pack offers a scenario's jobs in random orders, with random copies after them, until they have asked for so many times its GPUs.
func Pack(ctx context.Context, s *scenarios.Scenario, demand float64, replicates int) (*Packing, error) {
	if s.Policy.HasSystem() {
		return nil, problem.Newf("pack tries Rackcast's own placements; set policy.scheduler to fifo and policy.admission to none")
	}
	p := &Packing{Format: packingFormat, Name: s.Name, Placement: s.Policy.Names.Placement, Demand: demand, Experiments: make([]Experiment, replicates)}
	for _, pool := range s.Fleet.Pools {
		p.GPUs += float64(pool.Nodes) * pool.Node.GPU.Float()
	}
	jobs, all := placeable(s.Workload(sim.NewShapes(&s.Fleet))), 0.0
	p.Jobs, p.Unschedulable = len(jobs), s.Jobs.Len()-len(jobs)
	for _, job := range jobs {
		all += job.GPUs.Float()
	}
	if all == 0 {
		return nil, problem.Newf("no job that fits the fleet asks for a GPU, so there is nothing to pack")
	} else if demand*p.GPUs/all*float64(len(jobs)) > mostPacked {
		return nil, problem.Newf("that demand would take over %d jobs, which is the limit", mostPacked)
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range p.Experiments {
		group.Go(func() error {
			p.Experiments[i] = p.try(ctx, s, i)
			return ctx.Err()
		})
	}
	var series figure.Series
	err := group.Wait()
	for _, e := range p.Experiments {
		series.Values = append(series.Values, figure.Value(e.Allocation))
	}
	estimate := series.Estimate()
	p.Allocation, p.Low, p.High = estimate.Mean, estimate.Low, estimate.High
	return p, err
}

func placeable(workload sim.Workload) (jobs []*sim.JobShape) {
	for i := range workload.Len() {
		if shape := workload.Job(i).Shape; shape != nil {
			jobs = append(jobs, shape)
		}
	}
	return jobs
}

func (p *Packing) try(ctx context.Context, s *scenarios.Scenario, replicate int) (e Experiment) {
	workload, rng := s.Workload(sim.NewShapes(&s.Fleet)), random.Stream(s.Seed, "pack", strconv.Itoa(replicate))
	jobs, placement := placeable(workload), s.Policy.Placement(&s.Fleet, workload)
	rng.Shuffle(len(jobs), func(i, j int) { jobs[i], jobs[j] = jobs[j], jobs[i] })
	space := sim.NewDraft(&s.Fleet, placement)
	var asked, allocated units.Milli
	var slots []sim.Slot
	var devices []sim.Device
	for i := 0; asked.Float() < p.Demand*p.GPUs && ctx.Err() == nil; i++ {
		job := jobs[i%len(jobs)]
		if i >= len(jobs) {
			job = jobs[rng.IntN(len(jobs))]
		}
		fits := space.Fits(job)
		if asked += job.GPUs; fits {
			slots, fits = space.Plan(slots[:0], job, placement.Pick)
		}
		if !fits {
			e.Dropped++
			continue
		}
		for _, slot := range slots {
			devices = space.AppendDevices(devices[:0], slot.Node, slot.Pod)
			space.Take(slot.Node, slot.Pod, devices)
		}
		e.Placed, allocated = e.Placed+1, allocated+job.GPUs
	}
	e.Allocation = allocated.Float() / p.GPUs
	return e
}
