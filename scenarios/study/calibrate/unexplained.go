package calibrate

import (
	"math"
	"slices"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/sim/results"
)

// Unexplained is the waiting that the replay of the first part does not account for: dispatch, holds, dependencies,
// downtime. Left out, the fit would take capacity away to make up for it, and then overshoot whenever load rises.
type Unexplained struct {
	// Delay is added to every job's wait.
	Delay float64 `json:"delay_s"`
	// Share of the jobs wait longer still, by Mean on average.
	Share float64 `json:"held_share"`
	Mean  float64 `json:"held_mean_s"`

	// sizes has, for each class of size, its share and those further waits in order.
	sizes [len(results.SizeClasses)]struct {
		share float64
		holds []units.Time
	}
}

// Past longestDelay, a wait is no overhead of starting a job.
const longestDelay = 5 * units.Minute

// delay is the median of the short recorded waits of the jobs that a replay starts at once.
func (r *record) delay(simulated []units.Time) units.Time {
	var prompt []units.Time
	for i, wait := range simulated {
		if wait == 0 && r.waits[i] <= longestDelay {
			prompt = append(prompt, r.waits[i])
		}
	}
	if len(prompt) == 0 {
		return 0
	}
	return percentile(sorted(prompt), 50)
}

// unexplained takes the holds from the jobs that waited longer than in a replay, and gives them to just enough jobs to make up
// its mean, in each size as far as that falls short. The longest 1% count as the next longest: a few forgotten jobs say little of later ones.
func (r *record) unexplained(simulated []units.Time) Unexplained {
	delay := r.delay(simulated)
	u, longest := Unexplained{Delay: delay.Seconds()}, percentile(sorted(r.waits[:r.split]), 99)
	var jobs, missing [len(results.SizeClasses)]float64
	for i, wait := range simulated {
		class, excess := r.jobs[i].class(), min(r.waits[i], longest)-min(wait+delay, longest)
		if jobs[class], missing[class] = jobs[class]+1, missing[class]+excess.Seconds(); excess > longestDelay {
			u.sizes[class].holds = append(u.sizes[class].holds, excess)
		}
	}
	var net, short, held, heldFor float64
	for _, seconds := range missing {
		net, short = net+seconds, short+max(0, seconds)
	}
	for class := range u.sizes {
		if size := &u.sizes[class]; net > 0 && missing[class] > 0 && len(size.holds) > 0 {
			slices.Sort(size.holds)
			count := min(1, missing[class]*net/short/sum(size.holds)) * float64(len(size.holds))
			size.share, held, heldFor = count/jobs[class], held+count, heldFor+count*mean(size.holds)
		}
	}
	if held > 0 {
		u.Share, u.Mean = held/float64(len(simulated)), heldFor/held
	}
	return u
}

// withUnexplained deals the holds out evenly, by the golden ratio, so that any run of jobs gets its share and no seed is needed.
func (r *record) withUnexplained(waits []units.Time, u *Unexplained) []units.Time {
	waits = delayed(waits, units.FromSeconds(u.Delay))
	var dealt [len(results.SizeClasses)]float64
	for i := range waits {
		class := r.jobs[i].class()
		dealt[class]++
		if _, turn := math.Modf(dealt[class] * math.Phi); turn < u.sizes[class].share {
			holds := u.sizes[class].holds
			waits[i] += holds[min(int(turn/u.sizes[class].share*float64(len(holds))), len(holds)-1)]
		}
	}
	return waits
}
