package reports

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim/results"
)

const (
	hour = 3600.0
	day  = 24 * hour
)

var awkwardNames = []string{
	`<script>alert(1)</script>`, `"><img src=x onerror=alert(1)>`, `</text></svg>&amp;`,
	strings.Repeat("W", 200), "研究チーム", "a\x1b[2J\r\n\u009b\u202eb", "",
}

func usd(amount float64) *units.USD { return new(units.USD(amount)) }

func asking(gpuHours float64, jobs results.JobFigures) results.JobFigures {
	jobs.Demand.Total = gpuHours
	return jobs
}

func jobsThatWaited(count int, mean, p95 float64, why results.ByReason) results.JobFigures {
	return results.JobFigures{
		Jobs: results.JobCounts{Total: count, Completed: count}, WaitHours: why,
		Wait: results.Waits{Count: count, Mean: &mean, P50: new(mean / 2), P95: &p95, P99: new(1.5 * p95), Max: new(2 * p95)},
	}
}

// booksAt is a ledger of 10,000 GPU-hours, times a scale, at $2 each.
func booksAt(scale float64) results.Books {
	return results.Books{
		GPUHours: results.GPUHours{Capacity: 10000 * scale, Buckets: results.Buckets[float64]{
			Useful: 6000 * scale, Lost: 300 * scale, Fragmented: 400 * scale, Blocked: 200 * scale, Idle: 3100 * scale,
		}},
		Allocation: new(0.63), Goodput: new(0.6),
		Cost: results.Cost{Total: usd(20000 * scale), Other: usd(0), PerUsefulGPUHour: usd(20000.0 / 6000), Buckets: results.Buckets[*units.USD]{
			Useful: usd(12000 * scale), Lost: usd(600 * scale), Fragmented: usd(800 * scale), Blocked: usd(400 * scale), Idle: usd(6200 * scale),
		}},
	}
}

// teamWith has a share of what booksAt(1) allocates.
func teamWith(share float64, jobs results.JobFigures) results.Team {
	return results.Team{
		JobFigures: jobs, GPUHours: results.TeamGPUHours{Allocated: 6300 * share, Useful: 6000 * share, Lost: 300 * share},
		Cost: results.Showback{Workload: usd(12600 * share), Idle: usd(7400 * share), Total: usd(20000 * share)},
	}
}

// sample is a healthy month of two teams on two priced pools.
func sample() *results.Result {
	result := &results.Result{Summary: results.Summary{
		Format: results.Format, Name: "sample", Ending: results.Finished,
		Window:     results.Window{Start: day, End: 31 * day, Until: results.UntilHorizon, JobsBefore: 30, LastSubmit: 31 * day},
		JobFigures: asking(6000, jobsThatWaited(1000, hour, 4*hour, results.ByReason{Capacity: 600, Fragmentation: 400})),
		Backlog:    results.Backlog{PeakJobs: 40, PeakGPUs: 90, EndJobs: 2},
		Books:      booksAt(1), Drain: results.Drain{Duration: day, Books: booksAt(0.03)},
		Showback: results.Showback{Workload: usd(12600), Idle: usd(7400), Total: usd(20000)},
		Sizes: map[string]results.JobFigures{
			"1":    asking(4500, jobsThatWaited(990, hour, 4*hour, results.ByReason{Capacity: 600, Fragmentation: 390})),
			"9-32": asking(1500, jobsThatWaited(10, hour, 5*hour, results.ByReason{Fragmentation: 10})),
		},
		Teams: map[string]results.Team{
			"nlp":    teamWith(0.25, jobsThatWaited(200, 2*hour, 6*hour, results.ByReason{Capacity: 100, Fragmentation: 300})),
			"vision": teamWith(0.75, jobsThatWaited(800, 0.75*hour, 3*hour, results.ByReason{Capacity: 500, Fragmentation: 100})),
		},
		Inputs: results.Inputs{
			Rackcast: "test", Origin: "2024-03-01T09:00:00Z",
			Policy:   results.Policy{Admission: results.Role{Name: "none"}, Scheduler: results.Role{Name: "fifo", Engine: "fast"}, Placement: "best-fit"},
			Workload: []results.Source{{Name: "jobs.csv", Format: "rackcast", Rows: 1030, Jobs: 1030}},
		},
	}}
	withPools(result, []string{"h100", "a100"}, 2, 16)
	return result
}

// withPools splits the fleet evenly, and draws a history with so many intervals in each period.
func withPools(result *results.Result, names []string, bandsEach, intervals int) {
	s, random := &result.Summary, rand.New(rand.NewPCG(1, 2))
	result.Timeline, result.Heat, s.Inputs.Fleet, s.Pools = nil, nil, nil, map[string]results.Books{}
	edges := []float64{0, s.Window.Start, s.Window.End, s.Window.End + s.Drain.Duration}
	for p, period := range []results.Period{results.InWarmup, results.InWindow, results.InDrain} {
		at := func(i int) float64 { return edges[p] + (edges[p+1]-edges[p])*float64(i)/float64(intervals) }
		for i := range intervals {
			held := 12 * random.Float64()
			result.Timeline = append(result.Timeline, results.Interval{
				Period: period, Start: at(i), End: at(i + 1), Capacity: 16, Allocated: held, Fragmented: 1, Blocked: 1, Idle: 14 - held,
				WaitingGPUs: 90 * random.Float64(), WaitingJobs: 40 * random.Float64(), RunningJobs: held,
			})
		}
	}
	for _, name := range names {
		s.Inputs.Fleet = append(s.Inputs.Fleet, results.Pool{Name: name, Nodes: bandsEach, GPU: "H100", GPUs: 4, Capacity: "on-demand", Price: usd(8)})
		s.Pools[name] = booksAt(1 / float64(len(names)))
		for node := range bandsEach {
			band := results.Band{Pool: name, FirstNode: node, Nodes: 1}
			for range result.Timeline {
				band.Allocation = append(band.Allocation, random.Float64())
			}
			result.Heat = append(result.Heat, band)
		}
	}
}

// withTeams shares the fleet unevenly: the first name has the most of it, and the last waits longest.
func withTeams(s *results.Summary, names []string) {
	s.Teams = map[string]results.Team{}
	n := float64(len(names))
	for i, name := range names {
		mean := 40 * float64(i+1)
		s.Teams[name] = teamWith((n-float64(i))/(n*(n+1)/2), jobsThatWaited(10, mean, 2*mean, results.ByReason{Quota: 10 * mean / hour}))
	}
}

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

// largest is as much as a report is ever drawn from, in noise that does not compress.
func largest() *results.Result {
	result := sample()
	result.Summary.Window.End, result.Summary.Drain.Duration = 1200*day, 40000*day
	withPools(result, numbered("pool-", 40), 5, 512)
	withTeams(&result.Summary, numbered("team-", 5000))
	return result
}

// awkward has an awkward name wherever a user chooses the text.
func awkward() *results.Result {
	result := sample()
	withPools(result, awkwardNames, 1, 16)
	s, all := &result.Summary, strings.Join(awkwardNames, "")
	withTeams(s, awkwardNames)
	withQueues(result, awkwardNames)
	withStuck(s, results.PreemptionLoop, awkwardNames[0], awkwardNames[5])
	withStuck(s, results.HalfPlaced, awkwardNames[1], awkwardNames[3])
	s.Inputs.Policy.Scheduler.Because = all
	s.Name, s.Inputs.Rackcast, s.Inputs.Policy.Placement = all, all, all
	s.Inputs.Overrides, s.Inputs.Remarks, s.Inputs.Fleet[0].GPU = awkwardNames, awkwardNames, all
	s.Inputs.Assumptions = []results.Assumption{{Subject: all, Value: all, Source: all}}
	s.Inputs.Workload = []results.Source{{Name: all, Format: "rackcast", Rows: 9, Skipped: []results.Count{{Reason: all, Rows: 1}}, Changes: awkwardNames}}
	s.Jobs.Unschedulable, s.Misfits = 1, []results.Misfit{{Reason: all, Jobs: 1, DemandHours: 1, FirstJob: all}}
	return result
}

// unprice removes the price of the first so many pools.
func unprice(s *results.Summary, pools int) {
	s.Cost, s.Drain.Cost, s.Showback = results.Cost{}, results.Cost{}, results.Showback{}
	for i := range pools {
		pool := &s.Inputs.Fleet[i]
		books := s.Pools[pool.Name]
		pool.Price, books.Cost = nil, results.Cost{}
		s.Pools[pool.Name] = books
	}
	for name, team := range s.Teams {
		team.Cost = results.Showback{}
		s.Teams[name] = team
	}
}

// withEveryWait gives the run, each team and each size the same figures.
func withEveryWait(s *results.Summary, jobs results.JobFigures) {
	s.JobFigures = jobs
	for name, team := range s.Teams {
		team.JobFigures = jobs
		s.Teams[name] = team
	}
	for name, size := range s.Sizes {
		s.Sizes[name] = asking(size.Demand.Total, jobs)
	}
}

// withQueues puts the run under Kueue and kube, with a queue for each name. Each team preempts the next.
func withQueues(result *results.Result, names []string) {
	s, random := &result.Summary, rand.New(rand.NewPCG(5, 6))
	s.Inputs.Policy = results.Policy{
		Admission: results.Role{Name: "kueue", Engine: "fast", Upstream: "Kueue v1"},
		Scheduler: results.Role{Name: "kube", Engine: "upstream", Upstream: "Kubernetes v2", Because: "the fast engine does not model pod affinity"},
	}
	all := results.Loss{Count: 10 * len(names), GPUHours: 300, Cost: usd(600)}
	s.Queues, s.Preemptions = map[string]results.Queue{}, &results.Preemptions{Loss: all, Rules: map[string]results.Loss{names[0]: all}}
	for i, name := range names {
		share := 1 / float64(len(names))
		s.Queues[name] = results.Queue{
			Cohort: names[i%2], Nominal: 8, Mean: new(5.0), Peak: 12, GPUHours: results.QuotaHours{Used: 3600, Borrowed: 900 / float64(i+1), Unused: 2160 + 900/float64(i+1)},
		}
		use := results.QueueUse{Queue: name}
		for range result.Timeline {
			used := 12 * random.Float64()
			use.Used, use.Borrowed = append(use.Used, used), append(use.Borrowed, max(0, used-8))
		}
		result.QueueUse = append(result.QueueUse, use)
		if i >= 100 {
			s.Preemptions.OtherPairs++
			continue
		}
		loss := results.Loss{Count: 10, GPUHours: 300 * share, Cost: usd(600 * share)}
		s.Preemptions.Pairs = append(s.Preemptions.Pairs, results.Pair{By: name, Victim: names[(i+1)%len(names)], Loss: loss})
	}
}

// withStuck stalls the run with two jobs, each of which preempted the other.
func withStuck(s *results.Summary, cause results.StuckCause, one, other string) {
	job := func(id, by string, count int) results.JobHistory {
		return results.JobHistory{
			ID: id, Team: id, GPUs: 32, Pods: 4, State: "unfinished", BoundPods: 2, HeldGPUs: 16,
			Stops: count, Preemptions: count, PreemptedBy: []results.Preemptor{{ID: by, Count: count}},
		}
	}
	s.Ending, s.MostStopped = results.Stalled, []results.JobHistory{job(one, other, 86), job(other, one, 85)}
	s.Stuck = append(s.Stuck, results.Stuck{Cause: cause, Jobs: 2, GPUs: 64, HeldGPUs: 32, First: s.MostStopped})
}
