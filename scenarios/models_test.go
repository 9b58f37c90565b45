package scenarios_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/autoscaler"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/policies/packing"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

func loadModelled(t *testing.T, settings, trace string) (*scenarios.Scenario, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "jobs.csv"), []byte(trace), 0o666); err != nil {
		t.Fatal(err)
	}
	table := policies.Table{
		Schedulers: map[string]func(sim.Picker) sim.Scheduler{"fifo": classic.FIFO, "backfill": classic.Backfill}, Placements: classic.Placements(),
		Scalers: map[string]func(policies.Scaling) sim.Autoscaler{"cluster-autoscaler": autoscaler.New},
	}
	table.Informed = map[string]func(*sim.Fleet, []sim.Demand) sim.Placement{"topology": packing.Topology}
	return scenarios.Load(t.Context(), scenarios.Source{Path: filepath.Join(dir, "s.yaml"), Text: []byte("workload: [{trace: jobs.csv}]\n" + settings)}, table)
}

// modelled replays a trace, and returns how many seconds each job took from its start.
func modelled(t *testing.T, settings, trace string) (took []float64, summary *results.Summary) {
	t.Helper()
	s, err := loadModelled(t, settings, trace)
	if err != nil {
		t.Fatal(err)
	}
	took = make([]float64, s.Jobs.Len())
	result, err := s.Run(t.Context(), func(r *sim.Record) { took[r.Index] = (r.End - r.Start).Seconds() })
	if err != nil {
		t.Fatal(err)
	}
	return took, &result.Summary
}

func expectNear(t *testing.T, what string, got []float64, within float64, want ...float64) {
	t.Helper()
	for i := range want {
		if math.Abs(got[i]-want[i]) > within {
			t.Errorf("%s: got %.4f, want %.4f", what, got, want)
			return
		}
	}
}

func TestSpeedTakesTheUsersRatiosFirst(t *testing.T) {
	took, _ := modelled(t, `
fleet: [{nodes: 1, gpu: H100}]
classes: [{name: llm, speed: {V100: 2, H100: 12}}]
models: {speed: {reference: V100, ratios: {A100: 5, h100: 10}}}`,
		"submit,duration,gpus,class,recorded_on\n0,600,1,llm,\n0,600,1,,\n0,600,1,,A100-80GB\n0,600,1,llm,H100\n0,600,0,llm,\n")
	expectNear(t, "by class, in general, from another GPU, on its own, and with no GPU", took, 1e-3, 100, 60, 300, 600, 600)

	took, s := modelled(t, "fleet: [{nodes: 1, gpu: V100}]\nclasses: [{match: {}, compute_bound: 0}]\nmodels: {speed: {reference: H100}}", "submit,duration,gpus\n0,900,1\n")
	expectNear(t, "by memory bandwidth", []float64{took[0], s.SlowdownHours["gpu_type"] * 3600, s.GPUHours.Useful * 3600}, 0.01, 3350, 2450, 900)
}

func TestARatioIsNotLentToAnotherReference(t *testing.T) {
	const settings = "fleet: [{nodes: 1, gpu: H100}]\nclasses: [{match: {}, compute_bound: 0}]\nmodels: {speed: "
	const trace = "submit,duration,gpus,recorded_on\n0,1000,1,V100\n0,1000,1,H200\n"
	took, _ := modelled(t, settings+"{reference: V100, ratios: {H100: 5}}}", trace)
	expectNear(t, "by the ratio, and by memory bandwidth", took, 0.01, 200, 1000*4800.0/3350)
	took, _ = modelled(t, settings+"{reference: H100, ratios: {V100: 0.25, H200: 2}}}", trace)
	expectNear(t, "on the reference", took, 0.01, 250, 2000)
	took, _ = modelled(t, settings+"{ratios: {H100: 5}}}", strings.TrimSuffix(trace, "0,1000,1,H200\n"))
	expectNear(t, "against the only GPU recorded", took, 0.01, 200)
}

// The twin steps a thermostat every 10 ms, and knows nothing of lags or crossings.
func TestHeatMatchesAFineSteppedTwin(t *testing.T) {
	const idle, tdp, limit, resistance, constant, step = 100.0, 700.0, 80.0, 0.1, 120.0, 0.01
	jobs := [][2]float64{{0, 600}, {800, 300}, {1500, 1200}}
	took, s := modelled(t, `
fleet: [{nodes: 1, gpu: H100, gpus: 1}]
classes: [{match: {}, load: 1}]
models:
  thermal: {inlet_c: 20, load_rise_c: 4, rise_c: 70, spread_c: 0, time_constant: 2m, limit_c: 80, idle_w: 100, host_w: 50, pue: 2, price_per_kwh: 0.1,
            faults: [{at: 1900, for: 400, rise_c: 15}]}`,
		"submit,duration,gpus\n0,600,1\n800,300,1\n1500,1200,1\n")

	temperature, joules, next, left := 20+resistance*idle, 0.0, 0, 0.0
	var want []float64
	for now := 0.0; len(want) < len(jobs); now += step {
		if left <= 0 && next < len(jobs) && now >= jobs[next][0] {
			left, next = jobs[next][1], next+1
		}
		inlet, power := 20.0, idle
		if now >= 1900 && now < 2300 {
			inlet += 15
		}
		if left > 0 {
			if inlet, power = inlet+4, tdp; temperature >= limit-1e-9 {
				power = min(tdp, (limit-inlet)/resistance)
			}
			if left -= step * math.Pow((power-idle)/(tdp-idle), 1/2.2); left <= 0 {
				want = append(want, now-jobs[next-1][0])
			}
		}
		temperature, joules = temperature+(inlet+resistance*power-temperature)*step/constant, joules+(power+50)*step
	}
	expectNear(t, "seconds", took, 0.1, want...)
	expectNear(t, "kWh, dollars, peak kW and hottest", []float64{s.Power.EnergyKWh, float64(*s.Power.Cost), s.Power.PeakKW, s.Power.HottestC}, 0.001, 2*joules/3.6e6, 0.2*joules/3.6e6, 0.75, 80)
	if took[0] < 630 {
		t.Errorf("the first job took %.0f s, so it was hardly throttled", took[0])
	}
}

func TestOneWarmRackSlowsItsWholeGang(t *testing.T) {
	const settings = `
fleet: [{name: a, nodes: 4, gpu: H100, domains: {rack: 2}}]
classes: [{match: {}, load: 1}]
models: {thermal: {inlet_c: 25, load_rise_c: 0, rise_c: 50, spread_c: 0, time_constant: 1s, limit_c: 80, idle_w: 0, host_w: 1000, `
	took, s := modelled(t, settings+"warm_racks: {a.1: 30}}}", "submit,duration,gpus\n0,36000,8\n0,36000,24\n")
	clock := math.Pow(0.5, 1/2.2)
	expectNear(t, "seconds, and GPU-seconds lost", []float64{took[0], took[1], s.SlowdownHours["heat"] * 3600 / 24}, 1, 36000, 36000/clock, 36000/clock-36000)

	took, s = modelled(t, settings+"rack_cap_w: 7600}}", "submit,duration,gpus\n0,3600,16\n0,3600,8\n")
	expectNear(t, "under a rack's cap", append(took, s.Power.PeakKW), 0.01, 3600/clock, 3600, 15.2)
	took, _ = modelled(t, settings+"pools: {a: {cap_w: 350}}}}", "submit,duration,gpus\n0,3600,1\n")
	expectNear(t, "under a GPU's cap", took, 0.01, 3600/clock)
}

func TestPoolsInOneRackShareItsCap(t *testing.T) {
	took, s := modelled(t, `
fleet: [{name: a, nodes: 1, gpu: H100, labels: {rack: r}}, {name: b, nodes: 1, gpu: H100, labels: {rack: r}}, {name: c, nodes: 1, cpu: 8, labels: {rack: r}}]
classes: [{match: {}, load: 1}]
models: {thermal: {idle_w: 0, host_w: 1000, rack_cap_w: 8600}}`, "submit,duration,gpus\n0,1000,8\n500,1000,8\n")
	together := 500 / math.Pow(0.5, 1/2.2)
	expectNear(t, "seconds and peak kW", append(took, s.Power.PeakKW), 0.01, 500+together, 500+together, 8.6)
}

func TestAReplicaDrawsAndReadsForTheWorkThatItDoes(t *testing.T) {
	const fleet = "fleet: [{nodes: 1, gpu: H100, gpus: 1, sharing: {time_slicing: 8}}]\n"
	for _, jobs := range []int{1, 4} {
		_, s := modelled(t, fleet+"classes: [{match: {}, load: 0.5}]\nmodels: {sharing: {switching: 0}, thermal: {idle_w: 0, host_w: 0}}",
			"submit,duration,gpus\n"+strings.Repeat("0,1000,1\n", jobs))
		expectNear(t, "kW", []float64{s.Power.PeakKW}, 1e-6, 0.35)
	}
	took, _ := modelled(t, fleet+"classes: [{name: a, read: 4GB/s}]\nmodels: {sharing: {switching: 0}, storage: {node_read: 2GB/s}}",
		"submit,duration,gpus,class\n0,1000,1,a\n500,100,1,\n")
	expectNear(t, "at the pace of its reads, with a neighbour or none", took, 0.01, 2000, 200)
}

func TestTheAfternoonThrottles(t *testing.T) {
	took, _ := modelled(t, `
fleet: [{nodes: 1, gpu: H100}]
models: {thermal: {inlet_c: 36, daily_swing_c: 10}}`, "submit,duration,gpus\n2026-01-05T03:00:00Z,1800,8\n2026-01-05T15:00:00Z,1800,8\n")
	if took[0] != 1800 || took[1] < 1850 {
		t.Errorf("the jobs of the night and the afternoon took %v", took)
	}
}

func TestPlacementSetsTheRate(t *testing.T) {
	const classes = "classes: [{match: {}, communication: 0.5, message: 1Ti}]\n"
	inside, network := 2*7.0/8/(450*0.76*1.27), 1/(400*0.85) // Seconds for a GB, among 8 GPUs and among 2 nodes.
	slowed := func(times float64) float64 { return 1000 * (0.5 + 0.5*times) }
	for _, test := range []struct {
		name, settings, job string
		want                float64
	}{
		{"packed", "fleet: [{nodes: 2, gpu: H100}]\nmodels: {fabric: }", "16,2", 1000},
		{"spread", "fleet: [{nodes: 2, gpu: H100}]\npolicy: {placement: spread}\nmodels: {fabric: }", "8,2", slowed(2 * network / inside)},
		{"over Ethernet", "fleet: [{nodes: 2, gpu: H100}]\nmodels: {fabric: {network: ethernet}}", "16,2", slowed(1 / (12.5 * 0.7) / inside)},
		{"as recorded over Ethernet", "fleet: [{nodes: 2, gpu: H100}]\nmodels: {fabric: {network: ethernet, reference: {network: ethernet}}}", "16,2", 1000},
		{"without GPUDirect", "fleet: [{nodes: 2, gpu: H100}]\nmodels: {fabric: {gpudirect: false}}", "16,2", slowed(1 / (63 * 0.76 * 4) / inside)},
		{"within a rack", "fleet: [{nodes: 4, gpu: H100, domains: {rack: 2}}]\nmodels: {fabric: {levels: [{label: rack, oversubscription: 4}]}}", "16,2", 1000},
		{"across racks", "fleet: [{nodes: 4, gpu: H100, domains: {rack: 1}}]\nmodels: {fabric: {levels: [{label: rack, oversubscription: 4}]}}", "16,2", slowed(4 * network / inside)},
		{"in an NVL72", "fleet: [{nodes: 18, gpu: GB200, domains: {nvidia.com/gpu.clique: 18}}]\nmodels: {fabric: }", "72,18", slowed(2 * 71.0 / 72 / (900 * 0.76 * 1.27) / (2 * 17.0 / 18 / (200 * 0.85)))},
	} {
		took, _ := modelled(t, classes+test.settings, "submit,duration,gpus,pods\n0,1000,"+test.job+"\n")
		expectNear(t, test.name, took, test.want/2000, test.want) // The formulas above leave out latency.
	}

	// The first job takes half of a bridged pair, and the second is given a whole one.
	took, _ := modelled(t, classes+"fleet: [{nodes: 1, gpu: H100-NVL, gpus: 4}]\nmodels: {fabric: }", "submit,duration,gpus\n0,1000,1\n0,1000,2\n")
	expectNear(t, "the choice of devices", took, 0.01, 1000, 1000)
}

func TestStorageDelaysAndStarves(t *testing.T) {
	const fleet = "fleet: [{nodes: 2, gpu: H100}]\n"
	took, s := modelled(t, fleet+`
classes: [{name: a, image: {size: 10G}}, {name: b, image: {size: 20G}}]
models: {storage: {pull: 100MB/s, image_cache: 25G}}`,
		"submit,duration,gpus,class\n0,100,1,a\n40,100,1,a\n500,100,1,a\n1000,100,1,b\n2000,100,1,a\n")
	expectNear(t, "pulled, joining a pull, cached, displacing, and displaced", append(took, s.GPUHours.Startup*3600), 0.01, 200, 160, 100, 300, 200, 460)

	took, _ = modelled(t, fleet+`
classes: [{name: a, dataset: {size: 200G}}, {name: b, dataset: {size: 100G}}]
models: {storage: {node_read: 2GB/s, store: 2GB/s, cache: 1T}}`,
		"submit,duration,gpus,class\n0,1000,8,a\n0,10,8,b\n500,10,8,a\n")
	expectNear(t, "sharing the store, and from a peer", took, 0.01, 1150, 110, 110)

	took, s = modelled(t, fleet+`
classes: [{match: {}, read: 200MB/s}]
models: {storage: {node_read: 1GB/s, store: 1.2GB/s}}`, "submit,duration,gpus\n0,1000,8\n5000,750,5\n5000,750,5\n")
	expectNear(t, "starved by the node, and by the store", append(took, s.SlowdownHours["storage"]*3600), 0.01, 1600, 1250, 1250, 8*600+10*500)

	const revisit = "classes: [{name: a, dataset: {size: 200G}}]\nmodels: {storage: {node_read: 2GB/s, cache: 1T, affinity: %}}"
	for affinity, want := range map[string]float64{"true": 10, "false": 110} {
		took, _ = modelled(t, fleet+strings.Replace(revisit, "%", affinity, 1), "submit,duration,gpus,class\n0,10,8,\n0,10,8,a\n500,10,8,a\n")
		expectNear(t, "with affinity "+affinity, took[2:], 0.01, want)
	}
}

func TestModelsNameWhatIsWrong(t *testing.T) {
	for settings, want := range map[string]string{
		"models: {speed: {reference: V10}}":                               "V100",
		"models: {speed: {reference: V100, ratios: {H100: 0}}}":           "models.speed.ratios.H100: 0 is out of range",
		"models: {speed: {reference: A10G}}":                              "needs the speed of H100 against A10G",
		"models: {thermal: {cooling: water}}":                             "air, liquid",
		"models: {thermal: {warm_racks: {h100-7: 3}}}":                    "unknown rack",
		"models: {thermal: {rack_cap_w: 100}}":                            "leaves nothing for work",
		"models: {thermal: {pools: {h10: {cap_w: 300}}}}":                 "unknown pool",
		"models: {fabric: {bandwidth: 400}}":                              "is not a bandwidth",
		"models: {fabric: {levels: [{label: rack}]}}":                     `no node has the label "rack"`,
		"models: {storage: }":                                             "would do nothing",
		"models: {fabric: }\nclasses: [{communication: 0.3}]":             "needs a name",
		"models: {fabric: }\nclasses: [{match: {}, communication: 30}]":   "classes.0.communication: 30 is out of range",
		"models: {storage: }\nclasses: [{match: {}, image: {size: 500}}]": "image.size",
	} {
		if _, err := loadModelled(t, "fleet: [{nodes: 1, gpu: H100}]\n"+settings, "submit,duration,gpus\n0,1,1\n"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestSettingsThatNothingReadsAreNamed(t *testing.T) {
	for settings, want := range map[string]string{
		"models: {thermal: }\nclasses: [{match: {}, load: 1, communication: 0.5}]":     "A class's communication has no effect without the model fabric.",
		"classes: [{match: {}, gpu_memory: 8Gi, compute_bound: 1}]":                    "A class's compute_bound has no effect without the model speed or thermal.",
		"models: {sharing: {mode_switch: 5m}}":                                         "models.sharing.mode_switch has no effect",
		"models: {storage: {store: 1GB/s}}\nclasses: [{match: {}, image: {size: 1G}}]": "models.storage.store has no effect",
		"models: {storage: }\nclasses: [{match: {}, dataset: {name: web, size: 10T}}]": "The dataset web has no effect",
	} {
		s, err := loadModelled(t, "fleet: [{nodes: 1, gpu: H100}]\n"+settings, "submit,duration,gpus\n0,1,1\n")
		if err != nil {
			t.Fatal(err)
		}
		if remarks := s.Inputs.Remarks; len(remarks) != 1 || !strings.Contains(remarks[0], want) {
			t.Errorf("%s: got %q, want %q", settings, remarks, want)
		}
	}
}

func TestAllModelsKeepTheBooksAndRepeat(t *testing.T) {
	source := scenarios.Source{Path: "s.yaml", Text: []byte(`
fleet: [{nodes: 8, gpu: H100, domains: {rack: 3}}, {nodes: 6, gpu: V100}, {name: cpu, nodes: 1, cpu: 8}]
workload: [{generate: {jobs: 4000, load: 0.6, duration: {median: 20m, max: 4h}, sizes: [{gpus: 0.5}, {gpus: 0}, {gpus: 1}, {gpus: 3, class: a}, {gpus: 20, class: b, weight: 0.2}]}}]
classes: [{name: a, image: {size: 9G}, dataset: {size: 90G}, read: 1GB/s}, {name: b, dataset: {size: 2T}, read: 300MB/s}]
models: {speed: {reference: A100-80GB}, fabric: , thermal: {inlet_c: 42, daily_swing_c: 5, rack_cap_w: 21000}, storage: {store: 5GB/s, cache: 100G, affinity: true}}`)}
	s, err := scenarios.Load(t.Context(), source, policies.Table{Schedulers: map[string]func(sim.Picker) sim.Scheduler{"fifo": classic.Backfill}, Placements: classic.Placements()})
	if err != nil {
		t.Fatal(err)
	}
	var texts [2][]byte
	for i := range texts {
		result, err := s.Run(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		summary := &result.Summary
		for _, cause := range []sim.Cause{sim.GPUType, sim.Interconnect, sim.Heat, sim.Storage} {
			if summary.SlowdownHours[cause.String()] == 0 || summary.Jobs.Completed != 4000 || summary.Power.HottestC > 87.001 {
				t.Errorf("%v: the slowdown is %v, %d jobs completed, and the power is %+v", cause, summary.SlowdownHours, summary.Jobs.Completed, summary.Power)
			}
		}
		texts[i], _ = summary.JSON()
	}
	if string(texts[0]) != string(texts[1]) {
		t.Error("a second run gave other bytes")
	}
}

func TestReplicasOfAnInstanceDrawForTheWorkThatTheyDo(t *testing.T) {
	run := func(sharing, jobs string) (peakKW, hours float64) {
		took, s := modelled(t, "fleet: [{nodes: 1, gpu: H100, gpus: 1, mig: [3g.40gb]"+sharing+"}]\nmodels: {thermal: }", "submit,duration,gpus,mig\n"+jobs)
		return s.Power.PeakKW, took[0] / 3600
	}
	const sliced, job = ", sharing: {time_slicing: 4}", "0,1h,1,3g.40gb\n"
	idle, _ := run("", "0,1h,0,\n")
	whole, _ := run("", job)
	one, _ := run(sliced, job)
	four, hours := run(sliced, strings.Repeat(job, 4))
	// Four lose some of the instance's time to switching.
	expectNear(t, "peak kW of one job and of four", []float64{one, four}, 0.002, whole, idle+(whole-idle)*4/hours)
}
