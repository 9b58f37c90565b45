package traces

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
)

const (
	// A team with fewer jobs than fewestToFit, or past the mostFittedTeams largest, is fitted with the other such teams.
	fewestToFit     = 30
	mostFittedTeams = 20
	mostFittedSizes = 32
	// Submissions of one team that are no further apart are a burst.
	longestBurstGap = 5 * units.Minute
)

// Fit returns generator settings with a trace's pace, cycles, bursts, teams, sizes and durations. Its jobs
// are independent, so it has no busy months. Each team asks for as many GPU-hours as it did, on average.
func Fit(t *Table) (Generator, error) {
	if t.rows < fewestToFit || t.span() < units.Second {
		return Generator{}, problem.Newf("a fit needs at least %d jobs that were not all submitted at once; the trace has %d over %v", fewestToFit, t.rows, t.span())
	}
	g := Generator{Span: new(t.span() / units.Second * units.Second), Rate: rounded(float64(t.rows) / t.span().Hours())}
	g.Arrivals = fitArrivals(t)
	byTeam := make([][]int32, len(t.teams))
	for i := range t.rows {
		team := t.team.at(i)
		byTeam[team] = append(byTeam[team], int32(i))
	}
	slices.SortStableFunc(byTeam, func(a, b []int32) int { return len(b) - len(a) })
	add := func(name string, rows []int32) {
		g.Teams = append(g.Teams, Team{Name: name, Share: new(float64(len(rows))), Habits: fitHabits(t, rows)})
	}
	for len(byTeam) > 0 && (len(byTeam) == 1 || len(byTeam[0]) >= fewestToFit && len(g.Teams) < mostFittedTeams) {
		add(t.teams[t.team.at(int(byTeam[0][0]))], byTeam[0])
		byTeam = byTeam[1:]
	}
	if len(byTeam) > 0 {
		name := "others"
		for slices.Contains(t.teams, name) {
			name += "+"
		}
		add(name, slices.Concat(byTeam...))
	}
	return g, nil
}

// rounded keeps four digits.
func rounded(x float64) *float64 {
	if x == 0 {
		return &x
	}
	scale := math.Pow(10, 3-math.Floor(math.Log10(math.Abs(x))))
	return new(math.Round(x*scale) / scale)
}

// fitArrivals leaves out a cycle that the trace is too short to show, and bursts that are no more than chance.
func fitArrivals(t *Table) *Arrivals {
	start := units.Time(0) // From the start of a Monday.
	if t.dated {
		hour, minute, _ := t.origin.Clock()
		start = units.Time((t.origin.Weekday()-time.Monday+7)%7)*units.Day + units.Time(hour)*units.Hour + units.Time(minute)*units.Minute
	}
	var cosine, sine, weekend, followers, gaps, byChance float64
	latest, jobs := slices.Repeat([]units.Time{-units.Day}, len(t.teams)), make([]float64, len(t.teams))
	for i := range t.rows {
		at, team := t.Submit(i), t.team.at(i)
		s, c := math.Sincos(2 * math.Pi * ((start + at) % units.Day).Hours() / 24)
		if cosine, sine = cosine+c, sine+s; (start+at)%units.Week >= 5*units.Day {
			weekend++
		}
		if gap := at - latest[team]; gap <= longestBurstGap {
			followers, gaps = followers+1, gaps+float64(gap)
		}
		latest[team] = at
		jobs[team]++
	}
	a, all := &Arrivals{Poisson: true}, float64(t.rows)
	if t.span() >= 3*units.Day {
		a.Daily, a.PeakHour = rounded(min(1, 2*math.Hypot(cosine, sine)/all)), rounded(math.Mod(24+math.Atan2(sine, cosine)*12/math.Pi, 24))
	}
	if t.dated && t.span() >= units.Week {
		weekendUpTo := func(at units.Time) units.Time { return at/units.Week*2*units.Day + max(0, at%units.Week-5*units.Day) }
		share := float64(weekendUpTo(start+t.span())-weekendUpTo(start)) / float64(t.span())
		a.Weekend = rounded(min(100, weekend/share/(max(1, all-weekend)/(1-share))))
	}
	// With Poisson arrivals, so many jobs would come after a longer gap. Bursts leave fewer.
	for _, n := range jobs {
		byChance += n * math.Exp(-n*float64(longestBurstGap)/float64(t.span()))
	}
	const noticeable = 1.1
	if burst := byChance / (all - followers); burst > noticeable {
		a.Burst, a.BurstGap = rounded(min(100, burst)), new(units.Time(gaps/followers)/units.Second*units.Second)
	}
	return a
}

// sizeGroup is the jobs with one number of GPUs and pods or, if they have no GPU, of cores.
type sizeGroup struct {
	gpus, cores              units.Milli
	pods                     int32
	jobs, cpu, memory, hours float64
}

func fitHabits(t *Table, rows []int32) (h Habits) {
	groups, priorities := map[sizeGroup]*sizeGroup{}, map[int32]float64{}
	var logSeconds, logGPUs, limitFactors []float64
	var longest units.Time
	for _, row := range rows {
		job := t.Job(int(row))
		r := &t.requests[job.Request]
		key := sizeGroup{gpus: r.GPUs, pods: r.Pods}
		if r.GPUs == 0 {
			key.cores = r.CPU
		}
		if groups[key] == nil {
			groups[key] = new(key)
		}
		g := groups[key]
		g.jobs, g.cpu, g.memory, g.hours = g.jobs+1, g.cpu+float64(r.CPU), g.memory+float64(r.Memory), g.hours+job.Duration.Hours()
		logSeconds, logGPUs = append(logSeconds, math.Log(max(1, job.Duration.Seconds()))), append(logGPUs, math.Log(max(1, r.GPUs.Float())))
		if longest = max(longest, job.Duration); job.Limit > 0 {
			limitFactors = append(limitFactors, float64(job.Limit)/float64(max(job.Duration, units.Second)))
		}
		priorities[job.Priority]++
	}
	all := slices.SortedFunc(maps.Values(groups), func(a, b *sizeGroup) int {
		return cmp.Or(cmp.Compare(a.gpus, b.gpus), cmp.Compare(a.cores, b.cores), cmp.Compare(a.pods, b.pods))
	})
	kept := weightiest(all)
	for _, g := range kept {
		size := Size{Weight: &g.jobs, GPUs: &g.gpus, CPU: units.Milli(math.Round(g.cpu / g.jobs)), Memory: units.Bytes(g.memory/g.jobs) / units.MiB * units.MiB}
		if g.pods > 0 {
			size.Pods = new(int(g.pods))
		}
		h.Sizes = append(h.Sizes, size)
	}
	h.Duration = fitDurations(logSeconds, logGPUs, longest, all, kept)
	if len(priorities) <= mostFittedSizes && priorities[0] < float64(len(rows)) {
		for _, priority := range slices.Sorted(maps.Keys(priorities)) {
			h.Priorities = append(h.Priorities, Priority{new(priorities[priority]), priority})
		}
	}
	if slices.Sort(limitFactors); 2*len(limitFactors) >= len(rows) {
		h.LimitFactor = rounded(min(max(limitFactors[len(limitFactors)/2], 1), 1000))
	}
	return h
}

// weigher returns what an hour of a group's jobs counts for: its GPUs or, if no group has any, its cores.
func weigher(sorted []*sizeGroup) func(*sizeGroup) float64 {
	if sorted[len(sorted)-1].gpus > 0 {
		return func(g *sizeGroup) float64 { return g.gpus.Float() }
	}
	return func(g *sizeGroup) float64 { return max(g.cores, 1).Float() }
}

// weightiest keeps, in order, the groups with the largest shares of the jobs and of the work.
func weightiest(sorted []*sizeGroup) []*sizeGroup {
	weigh, jobs, work := weigher(sorted), 0.0, math.SmallestNonzeroFloat64
	for _, g := range sorted {
		jobs, work = jobs+g.jobs, work+weigh(g)*g.hours
	}
	best := slices.SortedStableFunc(slices.Values(sorted), func(a, b *sizeGroup) int {
		return cmp.Compare(b.jobs/jobs+weigh(b)*b.hours/work, a.jobs/jobs+weigh(a)*a.hours/work)
	})[:min(len(sorted), mostFittedSizes)]
	return slices.DeleteFunc(slices.Clone(sorted), func(g *sizeGroup) bool { return !slices.Contains(best, g) })
}

// fitDurations takes a lognormal's median and growth from a regression. A lognormal's tail is seldom a trace's, and the
// work lies in the tail, so sigma is the one that gives the trace's work; if none does, the median makes up the rest.
func fitDurations(logSeconds, logGPUs []float64, longest units.Time, all, kept []*sizeGroup) *Durations {
	if slices.Min(logSeconds) == slices.Max(logSeconds) {
		return &Durations{Distribution: fixed, Mean: &longest}
	}
	l := lengths{kind: lognormal, longest: longest}
	if slices.Min(logGPUs) < slices.Max(logGPUs) {
		_, slope := stat.LinearRegression(logGPUs, logSeconds, nil, false)
		l.growth = *rounded(min(max(slope, -2), 2))
	}
	l.scale = math.Exp(stat.Mean(logSeconds, nil) - l.growth*stat.Mean(logGPUs, nil))
	weigh, wanted := weigher(all), 0.0
	for _, g := range all {
		wanted += weigh(g) * g.hours / float64(len(logSeconds))
	}
	solve := func(setting *float64, low, high float64) {
		for range 40 {
			*setting = math.Sqrt(low * high)
			var work, jobs float64
			for _, g := range kept {
				sized := l.forSize(g.gpus)
				work, jobs = work+g.jobs*weigh(g)*sized.meanHours(), jobs+g.jobs
			}
			if work/jobs < wanted {
				low = *setting
			} else {
				high = *setting
			}
		}
	}
	spread := min(max(stat.StdDev(logSeconds, nil), 0.01), 5)
	solve(&l.shape, spread/2, spread*1.5)
	solve(&l.scale, l.scale/1000, min(l.scale*1000, units.MaxSpan.Seconds()))
	median := max(units.Millisecond, units.FromSeconds(*rounded(l.scale)))
	return &Durations{Median: &median, Sigma: rounded(l.shape), Growth: &l.growth, Max: &longest}
}
