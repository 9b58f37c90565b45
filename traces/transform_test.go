package traces

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/rackcast/rackcast/internal/tabular"
	"github.com/rackcast/rackcast/models/units"
)

func apply(t testing.TB, table *Table, transforms string) *Table {
	t.Helper()
	table, _, err := Apply(t.Context(), table, 1, *decode[[]Transform](t, transforms))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func idsOf(table *Table) (ids []string) {
	for i := range table.Len() {
		ids = append(ids, table.ID(i))
	}
	return ids
}

const fourJobs = `id,submit,duration,gpus,cpu,memory,team,queue,priority,limit,gpu_type
a,2025-03-01 00:00,60,1,4,8Gi,nlp,,0,,
b,2025-03-02 00:00,1h,4,16,64Gi,nlp,fast,10,2h,H100|T4
c,2025-03-03 00:00,2h,8,64,1Ti,vision,,-1,3h,T4
d,2025-03-04 00:00,0,0,2,,speech,,0,,
`

func TestSelecting(t *testing.T) {
	table := mustRead(t, save(t, "t.csv", fourJobs), Options{Timezone: time.FixedZone("", -8*3600)})
	for transform, want := range map[string]string{
		"window: {from: 1d, to: 3d}":                       "bc",
		"window: {from: 2025-03-02, to: 2025-03-02 00:01}": "b",
		"window: {to: '2025-03-02T08:00:00Z'}":             "a",
		"keep: [{team: [nlp], gpus: '>1'}, {gpus: 0}]":     "bd",
		"drop: [{gpus: 1..4}]":                             "cd",
		"keep: [{limit: <=2h}]":                            "b",
		"keep: [{duration: <1h}]":                          "ad",
		"keep: [{gpu_type: [T4], memory: '>= 1Ti'}]":       "c",
		"keep: [{priority: -1..0, cpu: '>2'}]":             "ac",
		"drop: [{queue: [fast]}]":                          "acd",
	} {
		if got := strings.Join(idsOf(apply(t, table, "[{"+transform+"}]")), ""); got != want {
			t.Errorf("%s left %s, want %s", transform, got, want)
		}
	}
	wantCSV(t, apply(t, table, "[{window: {from: 3d}}]"), "id,submit,duration,gpus,cpu,team\nd,2025-03-04T08:00:00Z,0,0,2,speech\n")

	pipeline := tableOf(t, "id,submit,duration,gpus,after\na,0,1,1,\nb,1,1,2,\nc,2,1,2,a b\n")
	left, changes, err := Apply(t.Context(), pipeline, 1, *decode[[]Transform](t, "[{drop: [{gpus: 1}]}]"))
	if err != nil || !slices.Equal(left.After(1), []string{"b"}) || changes[0] != "drop: kept 2 of 3 jobs, and removed 1 dependencies on the others" {
		t.Errorf("got %q, %v", changes, err)
	}
}

func TestRewriting(t *testing.T) {
	table := tableOf(t, fourJobs)
	before := written(t, table, tabular.CSV)
	wantCSV(t, apply(t, table, `[
		{rewrite: {match: {team: [nlp]}, scale: {gpus: 0.5, memory: 0.25, duration: 1.5, limit: 2, extended: {a.io/nic: 2}},
			set: {team: small, gpu_type: "", tolerations: [spot], extended: {a.io/nic: 3}}}},
		{rewrite: {match: {gpus: 8}, set: {pods: 2, priority: 7, queue: big, node_selector: tier=a, cpu: 10}, scale: {cpu: 2}}}]`),
		`id,submit,duration,gpus,pods,cpu,memory,team,queue,priority,limit,gpu_type,node_selector,tolerations,a.io/nic
a,2025-03-01T00:00:00Z,90,0.5,,4,2Gi,small,,0,,,,spot,6
b,2025-03-02T00:00:00Z,5400,2,,16,16Gi,small,fast,10,14400,,,spot,6
c,2025-03-03T00:00:00Z,7200,8,2,20,1Ti,vision,big,7,10800,T4,tier=a,,
d,2025-03-04T00:00:00Z,0,0,,2,,speech,,0,,,,,
`)
	wantCSV(t, table, before)
}

func TestScalingKeepsTheShapeOfDemand(t *testing.T) {
	// The last four weeks of twelve are three times as busy.
	table, err := Merge(generate(t, "{rate: 30, span: 12w, arrivals: {burst: 1}}", 0), lateBy(t, generate(t, "{rate: 60, span: 4w, arrivals: {burst: 1}}", 0), 8*units.Week))
	if err != nil {
		t.Fatal(err)
	}
	busyShare := func(table *Table) float64 {
		return stat.Mean(eachJob(table, func(job Job) float64 { return float64(job.Submit / (8 * units.Week)) }), nil)
	}
	amplitude, _ := dailyCycle(table)
	for factor, transforms := range map[float64]string{0.4: "[{scale: 0.4}]", 1: "[{scale: 1}]", 2.4: "[{scale: 2.4}]", 3: "[{scale: 2}, {scale: 1.5}]"} {
		scaled, n := apply(t, table, transforms), float64(table.Len())
		near(t, transforms+": jobs", float64(scaled.Len()), factor*n, 3*math.Sqrt(n))
		near(t, transforms+": weekend", weekendRatio(scaled, 0), weekendRatio(table, 0), 0.02)
		near(t, transforms+": the busy month's share", busyShare(scaled), busyShare(table), 0.01)
		got, _ := dailyCycle(scaled)
		near(t, transforms+": daily cycle", got, amplitude, 0.02)
		indexIDs(scaled, func(row, _ int) { t.Fatalf("%s: id %s is used twice", transforms, scaled.ID(row)) })
		if factor < 1 {
			continue
		}
		originals, ties := 0, 0
		for i, id := range idsOf(scaled) {
			if !strings.Contains(id, "~") {
				originals++
			} else if scaled.Submit(i) == scaled.Submit(i-1) {
				ties++
			}
		}
		if originals != table.Len() || ties > 1 || scaled.span() != table.span() {
			t.Errorf("%s: %d of %d jobs kept, %d ties, span %s", transforms, originals, table.Len(), ties, scaled.span())
		}
	}
}

// lateBy delays every job but the first, which holds the clock.
func lateBy(t *testing.T, table *Table, delay units.Time) *Table {
	b := newBuilder(table.provenance)
	jobs := newCopier(table, b)
	for i := range table.Len() {
		job := jobs.job(i)
		job.Submit += delay * units.Time(min(i, 1))
		b.add(job, table.ID(i), "")
	}
	b.seal()
	late, err := b.table()
	if err != nil {
		t.Fatal(err)
	}
	return late
}

func TestBadTransforms(t *testing.T) {
	table := tableOf(t, fourJobs)
	for transform, want := range map[string]string{
		"":                              "1: a transform is exactly one of",
		"scale: 2, window: {from: 1d}":  "exactly one of",
		"scale: 0":                      "1.scale:",
		"keep: [{team: []}]":            "1.keep.0: a match needs a condition",
		"drop: [{team: [visoin]}]":      `1.drop.0.team: no job matches: unknown team "visoin" (did you mean "vision"?)`,
		"keep: [{gpus: '>8'}]":          "no job is left",
		"window: {from: 2026-01-01}":    "the submissions run from 2025-03-01T00:00:00Z to 2025-03-04T00:00:00Z",
		"rewrite: {match: {gpus: 1}}":   "give set, scale or both",
		"rewrite: {scale: {gpus: 1.5}}": `job "a" would have a bad request: gpus: 1.5 is neither`,
		"rewrite: {set: {duration: 99y}, scale: {duration: 2}}": "over 100 years",
		"rewrite: {set: {node_selector: a in b}}":               "1.rewrite.set.node_selector:",
		"rewrite: {set: {extended: {efa: 1}}}":                  "1.rewrite.set.extended.efa:",
	} {
		_, _, err := Apply(t.Context(), table, 1, *decode[[]Transform](t, "[{scale: 1}, {"+transform+"}]"))
		wantProblem(t, err, want)
	}
	_, _, err := Apply(t.Context(), generate(t, "{jobs: 5}", 0), 1, []Transform{{Window: &Window{To: "2025-01-01"}}})
	wantProblem(t, err, "0.window.to: the trace has no dates")
	for _, text := range []string{"", ">", "4..2", "=>3", ">1..2", "1..", "many"} {
		if new(Range[units.Milli]).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q passed for a range", text)
		}
	}
}
