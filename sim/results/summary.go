// Package results turns a run into its summary and tables, and stores them in a folder.
package results

import "github.com/rackcast/rackcast/models/units"

// Format is the version of a results folder: summary.json and the tables beside it.
const Format = 1

// Result is all that a report is drawn from.
type Result struct {
	Summary  Summary
	Timeline []Interval
	Heat     []Band
	// QueueUse is empty unless the admission policy has quotas.
	QueueUse []QueueUse
	// Shares is empty, as is the summary's, unless the scheduler divides the fleet among queues. Those that held most come first.
	Shares []ShareHistory
	// Power is empty, and the summary's nil, without the thermal model.
	Power []PowerInterval
	// Bill is empty if a price is unknown, and in a result that was read.
	Bill []Charge
	// Payments splits the summary's cash flow. It is empty in a result that was read.
	Payments []Payment

	pipelines pipelineTable
}

// Summary is summary.json. A nil figure is unknown or has no sample: it is never zero.
// Hours and dollars cover the window, unless under Drain.
type Summary struct {
	Format   int     `json:"format"`
	Name     string  `json:"name"`
	Window   Window  `json:"window"`
	Ending   Ending  `json:"ending"`
	Makespan float64 `json:"makespan_s"`
	// JobFigures counts all jobs; its waits leave out CPU-only jobs, which are under Sizes.
	JobFigures
	Backlog Backlog `json:"backlog"`
	Books
	// SlowdownHours splits the slowdown bucket by cause.
	SlowdownHours map[string]float64 `json:"slowdown_gpu_hours"`
	Showback      Showback           `json:"showback"`
	Drain         Drain              `json:"drain"`
	// Sizes has an entry for each of SizeClasses that has jobs.
	Sizes   map[string]JobFigures `json:"sizes"`
	Teams   map[string]Team       `json:"teams"`
	Pools   map[string]Books      `json:"pools"`
	Misfits []Misfit              `json:"unschedulable"`
	// Queues is empty unless the admission policy has quotas, and Preemptions nil if there were none.
	Queues      map[string]Queue `json:"queues,omitempty"`
	Preemptions *Preemptions     `json:"preemptions,omitempty"`
	Shares      map[string]Share `json:"shares,omitempty"`
	Power       *Power           `json:"power,omitempty"`
	Faults      *Faults          `json:"faults,omitempty"`
	// Spot counts the nodes that providers took back.
	Spot      *Faults            `json:"spot,omitempty"`
	Services  map[string]Service `json:"services,omitempty"`
	Pipelines *Pipelines         `json:"pipelines,omitempty"`
	Turnover  *Turnover          `json:"turnover,omitempty"`
	// Commitments is by pool, for those with a term.
	Commitments map[string]Commitment `json:"commitments,omitempty"`
	CashFlow    []Month               `json:"cash_flow,omitempty"`
	Sites       map[string]Site       `json:"sites,omitempty"`
	// MostStopped has the jobs that were stopped a dozen times or more: the worst ten.
	MostStopped []JobHistory `json:"most_stopped,omitempty"`
	// Stuck is the jobs that a stalled run left, by cause.
	Stuck  []Stuck `json:"stuck,omitempty"`
	Inputs Inputs  `json:"inputs"`
}

// Window is the span that the ledger covers, in seconds since the first submission.
type Window struct {
	Start      float64   `json:"start_s"`
	End        float64   `json:"end_s"`
	Until      WindowEnd `json:"until"`
	LastSubmit float64   `json:"last_submit_s"`
	// JobsBefore were submitted during warm-up: they ran, and count in no job figure.
	JobsBefore int `json:"jobs_before"`
	// UnschedulableBefore are those of them that could never fit, and did not.
	UnschedulableBefore int `json:"unschedulable_before"`
	// JobsAfter were due at or after the horizon, and never submitted.
	JobsAfter int `json:"jobs_after"`
}

// WindowEnd says what closed the window.
type WindowEnd string

// What can close a window.
const (
	UntilHorizon        WindowEnd = "horizon"
	UntilLastSubmission WindowEnd = "last_submission"
	UntilBatchEnd       WindowEnd = "batch_end"
)

// Ending says why a run stopped.
type Ending string

// Why a run stops.
const (
	Finished Ending = "finished"    // Every job ended.
	Stalled  Ending = "stalled"     // Jobs remain and none makes progress: a deadlock or a preemption loop.
	CutShort Ending = "drain_limit" // Jobs remain at the scenario's limit on the drain.
)

// JobFigures describes a set of jobs submitted after warm-up.
type JobFigures struct {
	Jobs JobCounts `json:"jobs"`
	// Wait includes jobs that never started, and leaves out those that could never fit.
	Wait Waits `json:"wait_s"`
	// WaitHours is the sum of the waits, in job-hours.
	WaitHours ByReason `json:"wait_hours"`
	Demand    Demand   `json:"demand_gpu_hours"`
	// Overrun is how much longer completed jobs ran than their trace says, as a share of that. It is nil unless a model is on.
	Overrun *float64 `json:"overrun,omitempty"`
}

// Demand is the GPU-hours that jobs asked for: all of them, and those that did not complete, by state.
type Demand struct {
	Total         float64 `json:"total"`
	Failed        float64 `json:"failed"`
	Unfinished    float64 `json:"unfinished"`
	Unschedulable float64 `json:"unschedulable"`
}

// JobCounts counts jobs by how they ended. The four states sum to Total.
type JobCounts struct {
	Total         int `json:"total"`
	Completed     int `json:"completed"`
	Failed        int `json:"failed"`
	Unfinished    int `json:"unfinished"`
	Unschedulable int `json:"unschedulable"`
	Restarts      int `json:"restarts"`
	Evictions     int `json:"evictions"` // Of pods.
}

// Waits is a distribution in seconds, with nearest-rank percentiles.
type Waits struct {
	Count int      `json:"count"`
	Mean  *float64 `json:"mean"`
	P50   *float64 `json:"p50"`
	P95   *float64 `json:"p95"`
	P99   *float64 `json:"p99"`
	Max   *float64 `json:"max"`
}

// ByReason splits waiting by why the job was not running.
type ByReason struct {
	Capacity      float64 `json:"capacity"`      // Too few GPUs were free.
	Fragmentation float64 `json:"fragmentation"` // Enough were free, but not where the job could use them.
	Quota         float64 `json:"quota"`         // Admission held it back.
	QueueOrder    float64 `json:"queue_order"`   // Enough were free, but it was not its turn.
	NodeBoot      float64 `json:"node_boot"`     // The nodes that it needed were starting.
}

// Backlog describes the jobs that were waiting.
type Backlog struct {
	PeakJobs int     `json:"peak_jobs"`
	PeakGPUs float64 `json:"peak_gpus"`
	// EndJobs were waiting when the window closed.
	EndJobs int `json:"end_jobs"`
	// Growing means that demand outran the fleet, so waits depend on the trace's length.
	Growing bool `json:"growing"`
}

// Buckets has one figure for each bucket of the ledger.
type Buckets[T any] struct {
	Useful      T `json:"useful"`
	Slowdown    T `json:"slowdown"`
	Checkpoint  T `json:"checkpoint"`
	Lost        T `json:"lost"`
	Startup     T `json:"startup"`
	Held        T `json:"held"`
	Fragmented  T `json:"fragmented"`
	Blocked     T `json:"blocked"`
	Idle        T `json:"idle"`
	Unavailable T `json:"unavailable"`
}

// Books is the ledger of a fleet or a pool over one period.
type Books struct {
	GPUHours GPUHours `json:"gpu_hours"`
	// Allocation is the share of capacity that pods held, and Goodput the share that was useful.
	Allocation *float64 `json:"allocation"`
	Goodput    *float64 `json:"goodput"`
	Cost       Cost     `json:"cost"`
}

// GPUHours has buckets that sum to Capacity.
type GPUHours struct {
	Capacity float64 `json:"capacity"`
	Buckets[float64]
}

// Cost has buckets that, with Other, sum to Total. All are nil if a node with no price was up.
type Cost struct {
	Total *units.USD `json:"total"`
	Buckets[*units.USD]
	// Other is the cost of nodes without GPUs, and of transfers between sites.
	Other            *units.USD `json:"other"`
	PerUsefulGPUHour *units.USD `json:"per_useful_gpu_hour"`
}

// Showback splits cost as OpenCost does: what pods held, and all the rest.
// A team's Idle is its share of the fleet's, in proportion to Workload.
type Showback struct {
	Workload *units.USD `json:"workload"`
	Idle     *units.USD `json:"idle"`
	Total    *units.USD `json:"total"`
}

// Drain is the time after the window, while the last jobs ran on.
type Drain struct {
	Duration float64 `json:"duration_s"`
	Books
}

// SizeClass is a range of job sizes.
type SizeClass struct {
	Name     string
	MostGPUs units.Milli
}

// CPUOnly names the class of jobs that ask for no GPU.
const CPUOnly = "cpu"

// SizeClasses lists the keys of Summary.Sizes, smallest first.
var SizeClasses = [...]SizeClass{
	{CPUOnly, 0},
	{"under-1", units.Whole - 1},
	{"1", units.Whole},
	{"2-4", 4 * units.Whole},
	{"5-8", 8 * units.Whole},
	{"9-32", 32 * units.Whole},
	{"33-128", 128 * units.Whole},
	{"over-128", 1 << 62},
}

// Team is the figures that a team can own. Its waits leave out CPU-only jobs.
type Team struct {
	JobFigures
	CPUWait  Waits        `json:"cpu_wait_s"`
	GPUHours TeamGPUHours `json:"gpu_hours"`
	Cost     Showback     `json:"cost"`
	// Preempted is the preemptions of its jobs, and Preempting those for the sake of its jobs.
	Preempted  Loss `json:"preempted,omitzero"`
	Preempting Loss `json:"preempting,omitzero"`
}

// TeamGPUHours has the buckets in which a pod holds the GPU. They sum to Allocated.
type TeamGPUHours struct {
	Allocated  float64 `json:"allocated"`
	Useful     float64 `json:"useful"`
	Slowdown   float64 `json:"slowdown"`
	Checkpoint float64 `json:"checkpoint"`
	Lost       float64 `json:"lost"`
	Startup    float64 `json:"startup"`
	Held       float64 `json:"held"`
}

// Misfit counts the jobs that could never fit for one reason, in warm-up too. The summary lists
// the commonest reasons; the jobs table has every job's.
type Misfit struct {
	Reason      string  `json:"reason"`
	Jobs        int     `json:"jobs"`
	DemandHours float64 `json:"demand_gpu_hours"`
	FirstJob    string  `json:"first_job"`
}

// Period is a part of a run.
type Period string

// The periods of a run, in order.
const (
	InWarmup Period = "warmup"
	InWindow Period = "window"
	InDrain  Period = "drain"
)

// Interval is a row of the timeline: means over a span of seconds. Intervals follow
// one another without gaps, and each period has at most 510. All but Jobs are in GPUs;
// Allocated and the four after it sum to Capacity.
type Interval struct {
	Period                                            Period
	Start, End                                        float64
	Capacity                                          float64
	Allocated, Fragmented, Blocked, Idle, Unavailable float64
	WaitingGPUs                                       float64
	WaitingJobs, RunningJobs                          float64
}

// Band is a row of the heat map: one GPU node or, in a large fleet, a run of a pool's nodes.
type Band struct {
	Pool             string
	FirstNode, Nodes int
	// Allocation is the share of the band's GPUs that pods held, for each interval of the timeline.
	Allocation []float64
}
