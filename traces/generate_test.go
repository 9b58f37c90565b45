package traces

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
	"gopkg.in/yaml.v3"

	"github.com/rackcast/rackcast/models/units"
)

func decode[T any](t testing.TB, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.Unmarshal([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func generate(t testing.TB, settings string, fleetGPUs units.Milli) *Table {
	t.Helper()
	table, _, err := decode[Generator](t, settings).Generate(t.Context(), 1, fleetGPUs*units.Whole)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.6g, want %.6g within %.3g", what, got, want, tolerance)
	}
}

func eachJob(table *Table, value func(Job) float64) []float64 {
	values := make([]float64, table.Len())
	for i := range values {
		values[i] = value(table.Job(i))
	}
	return values
}

func durationSeconds(job Job) float64 { return job.Duration.Seconds() }

// fits applies the Kolmogorov-Smirnov test at the 0.1% level.
func fits(t *testing.T, what string, sample []float64, cdf func(float64) float64) {
	t.Helper()
	slices.Sort(sample)
	n, distance := float64(len(sample)), 0.0
	for i, x := range sample {
		distance = max(distance, cdf(x)-float64(i)/n, float64(i+1)/n-cdf(x))
	}
	near(t, "the KS distance of "+what, distance, 0, 1.95/math.Sqrt(n))
}

// countsPer counts the submissions in each period.
func countsPer(table *Table, period units.Time) []float64 {
	counts := make([]float64, table.span()/period+1)
	for i := range table.Len() {
		counts[table.Submit(i)/period]++
	}
	return counts
}

// dispersion is the variance of hourly counts over their mean: 1 for Poisson arrivals.
func dispersion(table *Table) float64 {
	mean, variance := stat.MeanVariance(countsPer(table, units.Hour), nil)
	return variance / mean
}

// dailyCycle returns the amplitude of the first harmonic of the day, and the hour of its peak on the table's clock.
func dailyCycle(table *Table) (amplitude, peakHour float64) {
	var x, y float64
	for i := range table.Len() {
		sin, cos := math.Sincos(2 * math.Pi * table.Submit(i).Hours() / 24)
		x, y = x+cos, y+sin
	}
	return 2 * math.Hypot(x, y) / float64(table.Len()), math.Mod(math.Atan2(y, x)/(2*math.Pi)*24+24, 24)
}

// weekendRatio compares Saturday and Sunday with the other days, given how far into a week the clock starts.
func weekendRatio(table *Table, start units.Time) float64 {
	weekend := stat.Mean(eachJob(table, func(job Job) float64 { return float64((start + job.Submit) % units.Week / (5 * units.Day)) }), nil)
	return weekend / 2 / ((1 - weekend) / 5)
}

func TestPoissonArrivals(t *testing.T) {
	for _, volume := range []string{"rate: 100, span: 500h", "rate: 100, jobs: 50000", "jobs: 50000, span: 500h"} {
		table := generate(t, "{arrivals: {poisson: true}, teams: [{name: a, share: 3}, {name: b}], "+volume+"}", 0)
		// Four standard deviations, here and below.
		near(t, volume+": jobs", float64(table.Len()), 50000, 4*math.Sqrt(50000))
		near(t, volume+": hours", table.span().Hours(), 500, 4*500/math.Sqrt(50000))
		near(t, volume+": a's share", float64(Describe(table).Teams["a"].Jobs)/float64(table.Len()), 0.75, 0.008)
		var gaps []float64
		for i := 1; i < table.Len(); i++ {
			gaps = append(gaps, (table.Submit(i) - table.Submit(i-1)).Hours())
		}
		fits(t, volume+": gaps", gaps, distuv.Exponential{Rate: 100}.CDF)
	}
	if jobs := generate(t, "{jobs: 1001, span: 1d, teams: [{name: a}, {name: b}, {name: c, share: 0}]}", 0).Len(); jobs != 1001 {
		t.Errorf("asked for 1001 jobs and got %d", jobs)
	}
}

func TestCyclesAndBursts(t *testing.T) {
	table := generate(t, "{rate: 100, span: 10w, arrivals: {daily: 0.6, peak_hour: 9, weekend: 0.25, burst: 1}}", 0)
	amplitude, peak := dailyCycle(table)
	near(t, "jobs", float64(table.Len()), 168000, 4*math.Sqrt(168000))
	near(t, "amplitude", amplitude, 0.6, 0.02)
	near(t, "peak hour", peak, 9, 0.15)
	near(t, "weekend", weekendRatio(table, 0), 0.25, 0.01)

	// The dispersion of a compound Poisson process is the mean square of a burst over its mean.
	var total, jobs, squares float64
	for i, weight := range burstWeights(10) {
		total, jobs, squares = total+weight, jobs+weight*float64(i+1), squares+weight*float64((i+1)*(i+1))
	}
	near(t, "mean burst", jobs/total, 10, 1e-6)
	table = generate(t, "{rate: 100, span: 1y, arrivals: {poisson: true, burst: 10, burst_gap: 0}}", 0)
	near(t, "bursty jobs", float64(table.Len()), 876000, 4*math.Sqrt(876000*squares/jobs))
	near(t, "dispersion", dispersion(table), squares/jobs, 0.15*squares/jobs)
}

func TestDurationsFollowTheirDistributions(t *testing.T) {
	for settings, cdf := range map[string]func(float64) float64{
		"{distribution: exponential, min: 30m, mean: 90m}": func(x float64) float64 { return distuv.Exponential{Rate: 1.0 / 5400}.CDF(x - 1800) },
		"{median: 1h, sigma: 1.5}":                         distuv.LogNormal{Mu: math.Log(3600), Sigma: 1.5}.CDF,
		"{mean: 1h, sigma: 1}":                             distuv.LogNormal{Mu: math.Log(3600) - 0.5, Sigma: 1}.CDF,
		"{median: 1h, sigma: 1, growth: 0.5}":              distuv.LogNormal{Mu: math.Log(2 * 3600), Sigma: 1}.CDF,
		"{distribution: pareto, mean: 1h, alpha: 3}":       distuv.Pareto{Xm: 2400, Alpha: 3}.CDF,
	} {
		fits(t, settings, eachJob(generate(t, "{jobs: 30000, sizes: [{gpus: 4}], duration: "+settings+"}", 0), durationSeconds), cdf)
	}
}

func TestLoadIsMet(t *testing.T) {
	for _, duration := range []string{
		"{max: 1d}", "{distribution: fixed, mean: 1h, min: 10m}", "{distribution: exponential, min: 30m, mean: 90m, max: 2h}",
		"{distribution: pareto, median: 20m, alpha: 1.2, max: 12h, growth: 0.3}",
	} {
		table := generate(t, `{load: 0.9, jobs: 200000, arrivals: {poisson: true}, sizes: [{gpus: 0}, {gpus: 0.5, weight: 2}, {gpus: 8}],
			teams: [{name: a, share: 2}, {name: b, sizes: [{gpus: 2}]}], duration: `+duration+"}", 1000)
		hours := eachJob(table, func(job Job) float64 { return table.requests[job.Request].GPUs.Float() * job.Duration.Hours() })
		mean, deviation := stat.MeanStdDev(hours, nil)
		near(t, duration+": load", mean*200000/table.span().Hours()/1000, 0.9, 4*math.Hypot(1, deviation/mean)/math.Sqrt(200000))
	}
}

func TestMixes(t *testing.T) {
	table := generate(t, `{jobs: 40000, limit_factor: 2, gpu_type: H100|T4, priorities: [{priority: 0, weight: 3}, {priority: 100}],
		sizes: [{gpus: 16, pods: 2}, {gpus: 0, cpu: 3}], shapes: [{cpu_per_gpu: 4, memory_per_gpu: 1Gi}, {cpu_per_gpu: 8}]}`, 0)
	var got []string
	for _, r := range table.Requests() {
		got = append(got, fmt.Sprint(r.GPUs, r.Pods, r.CPU, r.Memory, r.GPUTypes))
	}
	if slices.Sort(got); !slices.Equal(got, []string{"0 0 3 0 []", "16 2 128 0 [H100 T4]", "16 2 64 16Gi [H100 T4]"}) {
		t.Errorf("requests are %q", got)
	}
	near(t, "mean priority", stat.Mean(eachJob(table, func(job Job) float64 { return float64(job.Priority) }), nil), 25, 0.9)
	if job := table.Job(7); job.Limit != 2*job.Duration {
		t.Errorf("the limit is %s for %s", job.Limit, job.Duration)
	}
}

func TestDrawsAreIndependent(t *testing.T) {
	ofTeamA := func(settings string) (jobs [][3]int64) {
		table := apply(t, generate(t, settings, 0), "[{keep: [{team: [a]}]}]")
		for i := range table.Len() {
			job := table.Job(i)
			jobs = append(jobs, [3]int64{int64(job.Submit), int64(table.requests[job.Request].GPUs), int64(job.Priority)})
		}
		return jobs
	}
	const common = "{span: 1w, priorities: [{priority: 1}, {priority: 2}], "
	alone := ofTeamA(common + "teams: [{name: a, rate: 20}]}")
	for _, other := range []string{"teams: [{name: z}, {name: a, rate: 20}]}", "rate: 20, duration: {distribution: fixed, mean: 1h}, teams: [{name: a}]}"} {
		if !reflect.DeepEqual(alone, ofTeamA(common+other)) {
			t.Errorf("%s changed team a's other draws", other)
		}
	}
}

func TestDefaults(t *testing.T) {
	near(t, "days with no settings", generate(t, "{}", 0).span().Hours()/24, 30, 0.5)
	for _, r := range generate(t, "{jobs: 5000}", 8).Requests() {
		if r.GPUs > 8*units.Whole {
			t.Errorf("a default job of %s GPUs is larger than the fleet", r.GPUs)
		}
	}
	explicit := decode[Generator](t, "{arrivals: {poisson: true}, duration: {distribution: fixed, mean: 1h}, sizes: [{gpus: 1}]}")
	if none, all := explicit.Assumptions(), new(Generator).Assumptions(); len(none) != 0 || len(all) != 10 {
		t.Errorf("got %v with everything given and %v with nothing", none, all)
	}
}

func TestBadGenerators(t *testing.T) {
	for settings, want := range map[string]string{
		"{load: 0.5}":                                    "load: a load is a share of the fleet",
		"{rate: 1, load: 1}":                             "load: rate and load",
		"{jobs: 1, span: 1d, rate: 1}":                   "span: jobs and span already",
		"{jobs: 0}":                                      "jobs: 0 is not",
		"{rate: .nan}":                                   "rate: NaN",
		"{rate: 1e9, span: 1y}":                          "over the limit",
		"{rate: 1e-6, jobs: 1000}":                       "over the limit of 100",
		"{rate: 1e-9, span: 1h}":                         "no job arrived",
		"{teams: [{name: a}, {name: b, share: -1}]}":     "teams.1.share:",
		"{teams: [{name: a}, {name: a}]}":                "teams.1.name: two teams",
		"{teams: [{name: a, share: 0}]}":                 "no team has a share",
		"{teams: [{name: a, arrivals: {daily: 2}}]}":     "teams.0.arrivals.daily:",
		"{sizes: [{gpus: 1.5}]}":                         "sizes.0.gpus: 1.5 is neither",
		"{sizes: [{weight: 1}]}":                         "sizes.0.gpus: a size needs",
		"{sizes: [{gpus: 1, weight: 0}]}":                "sizes: every weight is zero",
		"{duration: {distribution: exponentl}}":          `did you mean "exponential"`,
		"{duration: {distribution: fixed}}":              "duration.mean:",
		"{duration: {mean: 1h, alpha: 2}}":               "duration.alpha:",
		"{duration: {mean: 1h, min: 2h, max: 1h}}":       "duration.max:",
		"{shapes: [{cpu_per_gpu: 90000000}], jobs: 100}": "shapes: with 2 GPUs",
	} {
		_, _, err := decode[Generator](t, settings).Generate(t.Context(), 1, 0)
		wantProblem(t, err, want)
	}
}

// BenchmarkGenerate reports the time for one job.
func BenchmarkGenerate(b *testing.B) {
	generate(b, fmt.Sprintf("{jobs: %d, rate: 2000, teams: [{name: a}, {name: b}, {name: c}, {name: d}]}", b.N), 0)
}
