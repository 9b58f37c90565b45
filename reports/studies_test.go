package reports

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study"
	"github.com/rackcast/rackcast/sim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRunner() *study.Runner {
	return &study.Runner{Policies: policies.Table{
		Schedulers: map[string]func(sim.Picker) sim.Scheduler{"fifo": classic.FIFO, "sjf": classic.SJF}, Placements: classic.Placements(),
	}}
}

const markdownName = "a|b **c** [d](https://e.test) @f #1 `g` :h:"

// awkwardDesign has awkward names for the scenario, its teams and its variants.
func awkwardDesign(flags study.Flags, overrides ...string) *study.Design {
	quoted := func(name string) []byte { return must(json.Marshal(name)) }
	var teams []string
	for _, name := range append(awkwardNames[:5:5], markdownName) {
		teams = append(teams, fmt.Sprintf("{name: %s}", quoted(name)))
	}
	return must(study.NewDesign(scenarios.Source{Path: "s.yaml", Overrides: overrides, Text: fmt.Appendf(nil, `
name: %s
fleet: [{name: gpu, nodes: 2, gpu: H100, price: 20}]
workload: [{generate: {span: 9d, rate: 3, arrivals: {poisson: true}, duration: {median: 1h, sigma: 0.8}, sizes: [{gpus: 1}, {gpus: 4}], teams: [%s]}}]
study:
  variants: [{name: %s}, {name: %s, set: [policy.scheduler=sjf]}, {name: %s, set: [fleet.gpu.gpus=4]}]
`, quoted(awkwardNames[0]), strings.Join(teams, ", "), quoted(awkwardNames[1]), quoted(awkwardNames[2]), quoted(awkwardNames[3]))}, flags))
}

func awkwardComparison(t *testing.T) *study.Comparison {
	d := awkwardDesign(study.Flags{})
	return must(study.Compare(t.Context(), newRunner(), d.Name, must(d.Grid()), nil, 6))
}

func awkwardSweep(t *testing.T, vary ...string) *study.Sweep {
	d := awkwardDesign(study.Flags{Replicates: new(3), Require: []string{"wait_s.p95<=1h"}})
	for _, text := range vary {
		d.Axes = append(d.Axes, must(study.ParseAxis(text)))
	}
	return must(d.Sweep(t.Context(), newRunner()))
}

func TestStudiesKeepNamesAsText(t *testing.T) {
	for name, files := range map[string][]File{
		"comparison":         must(RenderComparison(awkwardComparison(t))),
		"sweep of names":     must(RenderSweep(awkwardSweep(t))),
		"sweep of two kinds": must(RenderSweep(awkwardSweep(t, "fleet.gpu.nodes=1..3", "workload.0.generate.rate=2,3"))),
	} {
		scripts := 0
		for _, node := range nodesOf(files[0].Data) {
			if node.Data == "script" || node.Data == "img" {
				scripts++
			}
		}
		if text := visibleText(files[0].Data); scripts != 1 || len(files) < 5 || !strings.Contains(text, awkwardNames[2]) || strings.Contains(text, "NaN") {
			t.Errorf("the %s has %d scripts and images, %d files and the text %s", name, scripts, len(files), text)
		}
	}
}

func TestAGatesFilesKeepNamesAsText(t *testing.T) {
	gate := study.Gate{Design: awkwardDesign(study.Flags{}, "fleet.gpu.gpus=6"), Rival: awkwardDesign(study.Flags{}), BaselineName: "main.yaml"}
	ruling := must(gate.Run(t.Context(), newRunner()))

	var read struct {
		Suite junitSuite `xml:"testsuite"`
	}
	if err := xml.Unmarshal(must(RulingJUnit(ruling)), &read); err != nil {
		t.Fatal(err)
	}
	failed := map[string]bool{}
	for _, test := range read.Suite.Cases {
		if test.Failure != nil {
			failed[test.Name] = true
		}
	}
	if suite := read.Suite; suite.Tests != 1+len(ruling.Regressions) || suite.Failures != len(failed) || !failed["teams."+awkwardNames[0]+".wait_s.mean"] {
		t.Errorf("got %+v", suite)
	}

	bare := regexp.MustCompile(`\\.|&#8288;|\*\*(FAIL|inconclusive)\*\*|^### `).ReplaceAllString(string(RulingMarkdown(ruling)), "_")
	if marks := regexp.MustCompile("[<>*`#\\[]|@f|://|:h:").FindAllString(bare, -1); len(marks) > 0 {
		t.Errorf("%q are live in\n%s", marks, bare)
	}
	for line := range strings.Lines(bare) {
		if bars := strings.Count(line, "|"); bars != 0 && bars != 8 {
			t.Errorf("a row has %d bars: %s", bars, line)
		}
	}
}
