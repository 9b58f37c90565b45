//go:build realdata

package traces

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/rackcast/rackcast/internal/tabular"
	"github.com/rackcast/rackcast/models/units"
)

const (
	phillyFile  = "philly/philly.csv.gz"
	thetaFile   = "alcf/data_thetagpu.csv.gz"
	alibabaFile = "alibaba-2023/openb_pod_list_default.csv"
)

func realTrace(t *testing.T, name string) string {
	t.Helper()
	folder := os.Getenv("RACKCAST_DATA")
	if folder == "" {
		t.Fatal("set RACKCAST_DATA to the folder of public data")
	}
	return filepath.Join(folder, "traces", name)
}

func TestRealDataFacts(t *testing.T) {
	for _, c := range []struct {
		name, file, transforms string
		rows, skipped, used    int
		unit, hours, peak      float64 // ThetaGPU's are in nodes of 8 GPUs.
		waits                  []float64
	}{
		{"Philly", phillyFile, "[]", 82247, 0, 82247, 1, 978078.47, 1243, nil},
		{"ThetaGPU", thetaFile, "[]", 22606, 0, 22606, 8, 60851.42, 29, []float64{22606, 4593.44, 8, 17291}},
		{"ThetaGPU full-node", thetaFile, "[{keep: [{gpus: '>8'}, {limit: '>1h'}]}]", 22606, 0, 13396, 8, 56776.80, 23, []float64{13396, 5819.69, 9, 32442}},
		{"Alibaba", alibabaFile, "[]", 8152, 897, 6203, 1, 51470.67, 65.59, []float64{6203, 69.95, 2, 277}},
	} {
		t.Run(c.name, func(t *testing.T) {
			table, source, err := Read(t.Context(), realTrace(t, c.file), Options{})
			if err != nil || source.Rows != c.rows || source.Jobs != c.rows-c.skipped || len(table.Remarks()) > 0 {
				t.Fatalf("got %+v, %v", source, err)
			}
			table = apply(t, table, c.transforms)
			stats := Describe(table)
			near(t, "jobs used", float64(stats.GPUJobs), float64(c.used), 0)
			near(t, "hours", stats.GPUHours/c.unit, c.hours, 0.005)
			near(t, "peak", stats.PeakGPUs/c.unit, c.peak, 0.005)
			if waits := stats.Waits; c.waits == nil {
				near(t, "recorded waits", float64(waits.Count), 0, 0)
			} else {
				for i, got := range []float64{float64(waits.Count), *waits.Mean, *waits.P50, *waits.P95} {
					near(t, []string{"waits", "mean wait", "median wait", "p95 wait"}[i], got, c.waits[i], 0.005)
				}
			}
			back := mustRead(t, save(t, "t.parquet", written(t, table, tabular.Parquet)), Options{})
			if !reflect.DeepEqual(contents(back), contents(table)) {
				t.Error("the trace changed when converted")
			}
		})
	}
}

// Alibaba's list has 7,064 pods with GPUs. Those never scheduled are skipped, so the others must make up the difference.
func TestRealDataAlibabaPodsWithGPUs(t *testing.T) {
	file, err := tabular.Open(realTrace(t, alibabaFile))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	gpus, scheduled, pending := slices.Index(file.Header(), "num_gpu"), slices.Index(file.Header(), "scheduled_time"), 0
	for row, err := file.Next(); err == nil; row, err = file.Next() {
		if row[gpus] != "0" && row[scheduled] == "" {
			pending++
		}
	}
	near(t, "pods with GPUs", float64(pending+Describe(mustRead(t, realTrace(t, alibabaFile), Options{})).GPUJobs), 7064, 0)
}

// burstShape returns the mean size of, and gap in, runs of one team's submissions at most five minutes apart.
func burstShape(table *Table) (jobs, gapSeconds float64) {
	latest := slices.Repeat([]units.Time{-units.Day}, len(table.teams))
	var gaps []float64
	for i := range table.Len() {
		job := table.Job(i)
		if gap := job.Submit - latest[job.Team]; gap <= 5*units.Minute {
			gaps = append(gaps, gap.Seconds())
		}
		latest[job.Team] = job.Submit
	}
	return float64(table.Len()) / float64(table.Len()-len(gaps)), stat.Mean(gaps, nil)
}

// TestRealDataDefaultsFitTheTraces repeats the fit of docs/generator.md, and logs its figures.
func TestRealDataDefaultsFitTheTraces(t *testing.T) {
	theta := mustRead(t, realTrace(t, thetaFile), Options{})
	alibaba := mustRead(t, realTrace(t, alibabaFile), Options{})
	// Its last five weeks hold all but 26 of its pods. It has no dates, so its two quietest days are taken for the weekend.
	const alibabaStart, alibabaMonday = 9_900_000 * units.Second, 4 * units.Day
	busy := apply(t, alibaba, "[{window: {from: "+alibabaStart.String()+"}}, {keep: [{gpus: '>0'}]}]")
	busyFrom := alibaba.Submit(slices.Index(idsOf(alibaba), busy.ID(0)))

	generated := generate(t, "{span: 10y}", 0)
	figures := map[string][]float64{}
	sizes := map[units.Milli]float64{}
	for _, table := range []*Table{mustRead(t, realTrace(t, phillyFile), Options{}), theta, busy} {
		start := busyFrom + units.Week - alibabaMonday
		if origin, dated := table.Origin(); dated {
			start = units.Time(origin.UnixMicro()) + 3*units.Day // 1970 began on a Thursday.
		}
		logDurations := eachJob(table, func(job Job) float64 { return math.Log(max(1, job.Duration.Seconds())) })
		logGPUs := eachJob(table, func(job Job) float64 { return math.Log(table.requests[job.Request].GPUs.Float()) })
		_, growth := stat.LinearRegression(logGPUs, logDurations, nil, false)
		daily, _ := dailyCycle(table)
		burst, gap := burstShape(table)
		for name, figure := range map[string]float64{
			"daily": daily, "weekend": weekendRatio(table, start), "burst": burst, "gap": gap, "growth": growth, "dispersion": dispersion(table),
			"median": math.Exp(stat.Mean(logDurations, nil)), "sigma": stat.StdDev(logDurations, nil), "mean": *Describe(table).Durations.Mean,
		} {
			figures[name] = append(figures[name], figure)
		}
		for i := range table.Len() {
			job := table.Job(i)
			gpus := units.Milli(math.Exp2(math.Ceil(math.Log2(min(max(table.requests[job.Request].GPUs.Float(), 1), 128)))))
			if table == theta && gpus == 8 && job.Limit <= units.Hour {
				gpus = 1
			}
			sizes[gpus*units.Whole] += 100 / 3.0 / float64(table.Len())
		}
		recorded, drawn := eachJob(table, durationSeconds), eachJob(generated, durationSeconds)
		slices.Sort(recorded)
		slices.Sort(drawn)
		distance := stat.KolmogorovSmirnov(recorded, nil, drawn, nil)
		near(t, "the KS distance of durations", distance, 0, 0.15)
		figures["KS"] = append(figures["KS"], distance)
	}
	for name, values := range figures {
		t.Logf("%s: %.4g", name, values)
	}
	t.Logf("sizes %v; generated: dispersion %.3g, mean %.0f", sizes, dispersion(generated), *Describe(generated).Durations.Mean)

	for name, value := range map[string]float64{"daily": defaultDaily, "weekend": defaultWeekend, "median": defaultMedian.Seconds(), "sigma": defaultSigma, "growth": defaultGrowth} {
		near(t, name, value, stat.Mean(figures[name], nil), 0.1*value)
	}
	for name, value := range map[string]float64{"burst": defaultBurst, "gap": defaultBurstGap.Seconds()} {
		near(t, name, value, slices.Sorted(slices.Values(figures[name]))[1], 0.1*value)
	}
	for _, size := range defaultSizes {
		near(t, "the percentage of size "+size.GPUs.String(), *size.Weight, sizes[*size.GPUs], 0.1)
	}
	for name, value := range map[string]float64{"dispersion": dispersion(generated), "mean": *Describe(generated).Durations.Mean} {
		if value < slices.Min(figures[name]) || value > slices.Max(figures[name]) {
			t.Errorf("the generated %s, %.4g, is outside the traces' %.4g", name, value, figures[name])
		}
	}
}
