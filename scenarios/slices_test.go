package scenarios

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/classic"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

var classicTable = policies.Table{
	Schedulers: map[string]func(sim.Picker) sim.Scheduler{"fifo": classic.FIFO, "backfill": classic.Backfill},
	Placements: map[string]sim.Picker{"best-fit": (*sim.Space).Fullest},
}

func oneH100(fields string) string {
	return "fleet: [{name: a, nodes: 1, gpu: H100, gpus: 1, " + fields + "}]\n" + someJobs
}

func pluginMap(configs ...string) string {
	text := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: plugin}\ndata:\n"
	for _, config := range configs {
		name, body, _ := strings.Cut(config, "=")
		text += fmt.Sprintf("  %s: |\n    version: v1\n    %s\n", name, strings.ReplaceAll(body, "\n", "\n    "))
	}
	return text
}

const (
	fourWays = "sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 4}]}}"
	parted   = `version: v1
mig-configs:
  mine:
    - {device-filter: "0x20B010DE", devices: all, mig-enabled: true, mig-devices: {1g.5gb: 7}}
    - {device-filter: ["0x233010DE"], devices: [1], mig-enabled: true, mig-devices: {3g.40gb: 1, 1g.10gb+me: 1}}
    - {devices: [2], mig-enabled: true, mig-devices: {}}
  crowded:
    - {devices: all, mig-enabled: true, mig-devices: {3g.40gb: 2, 1g.10gb: 1}}
`
)

func TestWhatPoolsOffer(t *testing.T) {
	const product = "NVIDIA-H100-80GB-HBM3"
	for _, c := range []struct{ fields, manifest, offers, product string }{
		{"mig: [3g.40gb, 2x1g.10gb]", "", "1 nvidia.com/mig-3g.40gb (0.426 of a GPU each) and 2 nvidia.com/mig-1g.10gb (0.142 of a GPU each)", product},
		{"mig: all-1g.10gb, mig_strategy: single", "", "7 nvidia.com/gpu (0.142 of a GPU each)", product + "-MIG-1g.10gb"},
		{"mig: all-3g.40gb, mig_strategy: single, sharing: {time_slicing: 2}", "", "4 nvidia.com/gpu (0.213 of a GPU each)", product + "-MIG-3g.40gb-SHARED"},
		{"sharing: {mps: 5, rename: true}", "", "5 nvidia.com/gpu.shared (0.2 of a GPU each)", product},
		{"", pluginMap("any=" + fourWays), "4 nvidia.com/gpu (0.25 of a GPU each)", product + "-SHARED"},
		{"", "version: v1\n" + fourWays, "4 nvidia.com/gpu (0.25 of a GPU each)", product + "-SHARED"},
		{"mig: [4g.40gb, 3g.40gb], labels: {nvidia.com/device-plugin.config: b}",
			pluginMap("a="+fourWays, "b=flags: {migStrategy: mixed, failOnInitError: true}\nsharing: {timeSlicing: {renameByDefault: true, resources: [{name: mig-3g.40gb, replicas: 3}]}}"),
			"1 nvidia.com/mig-4g.40gb (0.568 of a GPU each) and 3 nvidia.com/mig-3g.40gb.shared (0.142 of a GPU each)", product},
		{"labels: {nvidia.com/mig.config: mine}", parted,
			"1 whole GPU, 1 nvidia.com/mig-3g.40gb (0.426 of a GPU each) and 1 nvidia.com/mig-1g.10gb.me (0.142 of a GPU each)", product},
	} {
		overrides := []string{"manifests=m.yaml"}
		if c.manifest == parted {
			overrides = append(overrides, "fleet.a.gpus=3")
		}
		s := folder{"m.yaml": c.manifest}.mustLoad(t, oneH100(c.fields), overrides...)
		pool := &s.Fleet.Pools[0]
		expectEqual(t, c.fields, []string{offersOf(&s.Fleet, pool), pool.Labels["nvidia.com/gpu.product"]}, []string{c.offers, c.product})
	}
}

func TestWhatNVIDIAForbidsIsRefused(t *testing.T) {
	for _, c := range []struct{ fields, manifest, want string }{
		{"mig: [3g.40gb, 3g.40gb, 1g.10gb]", "", "fleet.a.mig: 3g.40gb, 3g.40gb, 1g.10gb do not fit on one GPU"},
		{"mig: [1g.5gb]", "", `unknown MIG profile "1g.5gb"`},
		{"mig: dynamc", "", `did you mean "dynamic"`},
		{"mig: crowded", parted, "m.yaml:8: MIGConfig: mig-configs.crowded.0.mig-devices: on H100, 1g.10gb, 3g.40gb, 3g.40gb do not fit"},
		{"mig: all-balanced, mig_strategy: single", "", "single needs a fixed layout with one profile"},
		{"mig: dynamic, mig_strategy: single", "", "single needs a fixed layout with one profile"},
		{"mig: all-balanced", pluginMap("any=flags: {migStrategy: none}\n" + fourWays), "has migStrategy none"},
		{"mig: all-1g.10gb, sharing: {mps: 2}", "", "does not allow MPS on MIG"},
		{"mig: dynamic, sharing: {time_slicing: 2}", "", "cannot go with mig: dynamic"},
		{"mig: all-1g.10gb, sharing: {time_slicing: 10}", "", "over 64 replicas in all"},
		{"sharing: {mps: 2, time_slicing: 2}", "", "does not allow MPS and time-slicing on one node"},
		{"sharing: {mps: 49}", "", "allows H100 at most 48 replicas"},
		{"sharing: {config: b}", pluginMap("a=" + fourWays), `unknown configuration "b"`},
		{"", pluginMap("a=" + strings.Replace(fourWays, "4", "1", 1)), "m.yaml:7: DevicePluginConfig a: sharing.timeSlicing.resources.nvidia.com/gpu.replicas: 1 is out of range"},
		{"", pluginMap("a=flags: {migStratgy: single}\n" + fourWays), `did you mean "migStrategy"`},
	} {
		_, err := folder{"m.yaml": c.manifest}.load(t, oneH100(c.fields), "manifests=m.yaml")
		expectProblem(t, err, c.want)
	}
	for fields, want := range map[string]string{
		"gpu: L40S, mig: dynamic": "L40S has no MIG", "gpu: V100, sharing: {mps: 17}": "at most 16 replicas", "gpu: MI300X, sharing: {mps: 2}": "for NVIDIA's GPUs",
	} {
		_, err := folder{}.load(t, "fleet: [{nodes: 1, "+fields+"}]\n"+someJobs)
		expectProblem(t, err, want)
	}
}

func TestAWrongStrategyIsOneError(t *testing.T) {
	if _, err := (folder{}).load(t, oneH100("mig: all-balanced, mig_strategy: single")); err == nil || strings.Contains(err.Error(), "resources") {
		t.Errorf("got %v", err)
	}
}

func TestWhichSliceAJobTakes(t *testing.T) {
	const text = `fleet:
  - {name: whole, nodes: 1, gpu: A100-40GB, gpus: 2}
  - {name: cut, nodes: 2, gpu: H100, gpus: 1, mig: all-balanced}
  - {name: mps, nodes: 1, gpu: T4, gpus: 1, sharing: {mps: 2}}
classes: [{name: big, gpu_memory: 12Gi}, {name: huge, gpu_memory: 50Gi}, {name: modest, min_share: 0.2}]
` + someJobs
	rows := [][2]string{
		{"1,,,", "1×1 in [0]"},
		{"0.1,,,", "1×0.142 in [1]"},
		{"0.143,,,", "1×0.142 in [1]"},
		{"0.1,,big,", "1×0.284 in [1]"},
		{"0.5,,,", "1×0.5 in [2]"},
		{"0.5,,big,", "1×0.5 in [0]"},
		{"1,,modest,", "1×0.284 in [1]"},
		{"4,1G.10GB,,", "2×0.284 in [1]"},
		{"5,1g.10gb,,", "needs 5 nvidia.com/mig-1g.10gb; the pools open to it have 4 (it takes nvidia.com/mig-1g.10gb)"},
		{"1,4g.40gb,,", "needs the MIG profile 4g.40gb; the pools open to it offer whole GPUs, nvidia.com/mig-3g.40gb, nvidia.com/mig-2g.20gb, nvidia.com/mig-1g.10gb and nvidia.com/gpu"},
		{"2,,,T4", "2×0.5 in [2]"},
		{"1,,huge,A100", "asks for gpu_type A100 and needs a whole GPU with 50Gi of GPU memory; the pools open to it offer whole GPUs with 40 GiB"},
	}
	trace := "submit,duration,gpus,mig,class,gpu_type\n"
	for _, row := range rows {
		trace += "0,60," + row[0] + "\n"
	}
	s := folder{"jobs.csv": trace}.mustLoad(t, text)
	for i, got := range eachJob(s, func(job sim.JobSpec, pod *sim.PodShape) string {
		return fmt.Sprintf("%d×%v in %v", job.Shape.Pods, pod.Request.GPU, pod.Pools)
	}) {
		expectEqual(t, rows[i][0], got, rows[i][1])
	}
}

// replay returns each job's end in seconds, and the summary.
func replay(t *testing.T, text, trace string, overrides ...string) (ends []float64, summary *results.Summary) {
	t.Helper()
	s := folder{"jobs.csv": trace}.mustLoadWith(t, classicTable, text, overrides...)
	ends = make([]float64, s.Jobs.Len())
	result, err := s.Run(t.Context(), func(r *sim.Record) { ends[r.Index] = float64(r.End) / float64(units.Second) })
	if err != nil {
		t.Fatal(err)
	}
	return ends, &result.Summary
}

func expectNear(t *testing.T, what string, got []float64, want ...float64) {
	t.Helper()
	for i := range want {
		if math.Abs(got[i]-want[i]) > 1e-3 {
			t.Errorf("%s: got %v, want %v", what, got, want)
			return
		}
	}
}

func TestTimeSlicingFollowsTheBusyNeighbours(t *testing.T) {
	// The second has a GPU to itself. The others take 2 × 1.11 as long until the first ends.
	ends, _ := replay(t, oneH100("sharing: {time_slicing: 4}"), "submit,duration,gpus\n0,100,1\n0,400,1\n0,300,1\n", "fleet.a.gpus=2")
	expectNear(t, "ends", ends, 222, 400, 222+200)

	// Four pods that fill a GPU waste only what switching takes.
	ends, summary := replay(t, oneH100("sharing: {time_slicing: 4}"), "submit,duration,gpus\n"+strings.Repeat("0,900,1\n", 4))
	expectNear(t, "end, overrun, useful and slowdown", []float64{ends[3], *summary.Overrun, summary.GPUHours.Useful, summary.GPUHours.Slowdown}, 3600*1.11, 3.44, 1, 0.11)
}

func TestSpeedOnASlice(t *testing.T) {
	const trace = "submit,duration,gpus,mig,class\n0,100,1,1g.10gb,\n0,100,0.1,,\n0,100,1,,\n0,100,1,,idle\n"
	ends, _ := replay(t, oneH100("mig: all-1g.10gb, mig_strategy: single")+"classes: [{name: idle, busy: 0.1, slice_speed: 0.5}]", trace)
	expectNear(t, "ends", ends, 100, 100, 100/0.257, 110)
}

func TestWhatALayoutLeavesOverIsUnavailable(t *testing.T) {
	_, summary := replay(t, oneH100("mig: all-3g.40gb"), "submit,duration,gpus,mig\n0,1h,1,3g.40gb\n")
	hours := summary.GPUHours
	expectNear(t, "useful, idle and unavailable", []float64{hours.Useful, hours.Idle, hours.Unavailable}, 0.426, 0.426, 0.148)
}

func TestDynamicMIGPaysForSwitchingMode(t *testing.T) {
	const trace = "submit,duration,gpus,mig\n0,100,1,\n200,100,1,3g.40gb\n230,100,1,4g.40gb\n300,10,1,1g.10gb\n400,100,1,\n"
	ends, _ := replay(t, oneH100("mig: dynamic")+"models: {sharing: {mode_switch: 1m, create: 1s}}", trace)
	expectNear(t, "ends", ends, 100, 361, 361, 372, 560)
}

func TestBackfillRunsEveryJobOnSlices(t *testing.T) {
	const text = `fleet: [{name: a, nodes: 2, gpu: H100, gpus: 2, mig: dynamic}, {name: b, nodes: 1, gpu: H100, gpus: 2, sharing: {time_slicing: 4}}]
workload: [{generate: {jobs: 3000, load: 1.2, sizes: [{gpus: 0.1, weight: 5}, {gpus: 0.25}, {gpus: 0.4, weight: 3}, {gpus: 0.55}, {gpus: 0.8, pods: 2}, {gpus: 1}, {gpus: 4}]}}]
policy: {scheduler: backfill}`
	if _, summary := replay(t, text, ""); summary.Jobs.Completed != 3000 || summary.GPUHours.Fragmented == 0 {
		t.Errorf("%+v, with %+v", summary.Jobs, summary.GPUHours)
	}
}

func TestNodeDumpsWithSlices(t *testing.T) {
	const h100 = "nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3"
	s := folder{"n.yaml": dumped("a", h100+", nvidia.com/gpu.count: '8'", "", "nvidia.com/gpu: 0, nvidia.com/mig-1g.10gb: 16, nvidia.com/mig-3g.40gb: 8") +
		dumped("b", h100+"-MIG-2g.20gb, nvidia.com/gpu.count: '12'", "", "nvidia.com/gpu: 12") +
		dumped("c", "nvidia.com/gpu.product: Tesla-T4-SHARED, nvidia.com/gpu.replicas: '4'", "", "nvidia.com/gpu: 8") +
		dumped("d", h100+", nvidia.com/gpu.replicas: '2', nvidia.com/gpu.sharing-strategy: mps", "", "nvidia.com/gpu: 0, nvidia.com/gpu.shared: 16") +
		dumped("e", h100+", nvidia.com/gpu.count: '2'", "", "nvidia.com/gpu: 2, nvidia.com/mig-1g.10gb: 14"),
	}.mustLoad(t, "fleet: [{from: n.yaml}]\n"+someJobs)
	var got []string
	for id := range s.Fleet.Pools {
		pool := &s.Fleet.Pools[id]
		got = append(got, fmt.Sprintf("%v %s: %s %s", pool.Node.GPU, pool.GPUModel, offersOf(&s.Fleet, pool), s.slicings[id].offers[0].method))
	}
	expectEqual(t, "pools", got, []string{
		"8 H100: 8 nvidia.com/mig-3g.40gb (0.426 of a GPU each) and 16 nvidia.com/mig-1g.10gb (0.142 of a GPU each) ",
		"4 H100: 12 nvidia.com/gpu (0.284 of a GPU each) ",
		"2 T4: 8 nvidia.com/gpu (0.25 of a GPU each) time-slicing",
		"8 H100: 16 nvidia.com/gpu.shared (0.5 of a GPU each) mps",
		"4 H100: 2 whole GPUs and 14 nvidia.com/mig-1g.10gb (0.142 of a GPU each) ",
	})
}
