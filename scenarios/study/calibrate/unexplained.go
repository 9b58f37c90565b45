package calibrate

import (
	"math"
	"slices"

	"github.com/rackcast/rackcast/models/units"
)

// Unexplained is the waiting that the replay of the first part does not account for: dispatch, holds, dependencies,
// downtime. Left out, the fit would take capacity away to make up for it, and then overshoot whenever load rises.
type Unexplained struct {
	// Delay is added to every job's wait.
	Delay float64 `json:"delay_s"`
	// Share of the jobs wait longer still, by Mean on average.
	Share float64 `json:"held_share"`
	Mean  float64 `json:"held_mean_s"`

	// holds are those further waits, in order.
	holds []units.Time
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

// unexplained takes the holds from the jobs that waited longer than in a replay, and gives them to just enough jobs
// to make up its mean. The longest 1% count as the next longest, since a few forgotten jobs say little of later ones.
func (r *record) unexplained(simulated []units.Time) Unexplained {
	delay := r.delay(simulated)
	u := Unexplained{Delay: delay.Seconds()}
	longest, missing := percentile(sorted(r.waits[:r.split]), 99), 0.0
	for i, wait := range simulated {
		excess := min(r.waits[i], longest) - min(wait+delay, longest)
		if missing += excess.Seconds(); excess > longestDelay {
			u.holds = append(u.holds, excess)
		}
	}
	if missing > 0 && len(u.holds) > 0 {
		slices.Sort(u.holds)
		u.Mean, u.Share = mean(u.holds), min(1, missing/sum(u.holds))*float64(len(u.holds))/float64(len(simulated))
	}
	return u
}

// addedTo deals the holds out evenly, by the golden ratio, so that any run of jobs gets its share and no seed is needed.
func (u *Unexplained) addedTo(waits []units.Time) []units.Time {
	waits = delayed(waits, units.FromSeconds(u.Delay))
	for i := range waits {
		if _, turn := math.Modf(float64(i+1) * math.Phi); turn < u.Share {
			waits[i] += u.holds[min(int(turn/u.Share*float64(len(u.holds))), len(u.holds)-1)]
		}
	}
	return waits
}
