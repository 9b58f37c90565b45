package cli_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/cmd/cli"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// bindings describes, for each job, when and where its pods were bound.
type bindings map[int]string

func (bindings) Watches() sim.ChangeKind { return sim.PodBound }
func (bindings) Act(sim.EffectControls)  {}

func (b bindings) Notice(c *sim.Cluster, change sim.Change) {
	b[change.Job.Index] += fmt.Sprintf("%v %s%v;", c.Now(), c.Fleet().NodeName(change.Node), change.Pod.Devices)
}

func loadOnKube(t *testing.T, scenario, manifests, jobs string, overrides ...string) (*scenarios.Scenario, error) {
	dir := folderOf(t, map[string]string{"m.yaml": manifests, "jobs.csv": jobs,
		"s.yaml": scenario + "\nworkload: [{trace: jobs.csv}]\nmanifests: [m.yaml]\npolicy: {scheduler: kube}"})
	return scenarios.Load(t.Context(), scenarios.Source{Path: filepath.Join(dir, "s.yaml"), Overrides: overrides}, cli.Policies())
}

// playOnKube returns each job's bindings, or why it could never run.
func playOnKube(t *testing.T, scenario, manifests, jobs string, overrides ...string) ([]string, *results.Summary) {
	t.Helper()
	s, err := loadOnKube(t, scenario, manifests, jobs, overrides...)
	if err != nil {
		t.Fatal(err)
	}
	bound, stories := bindings{}, make([]string, s.Jobs.Len())
	result, err := s.Watch(t.Context(), scenarios.Watcher{
		Cast:  func(config *sim.Config) { config.Effects = append(config.Effects, bound) },
		Ended: func(record *sim.Record) { stories[record.Index] = bound[record.Index] + record.Misfit },
	})
	if err != nil {
		t.Fatal(err)
	}
	return stories, &result.Summary
}

func expectStories(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func claimTemplate(name, devices string) string {
	return fmt.Sprintf("---\n{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: %s}, spec: {spec: {devices: {%s}}}}\n", name, devices)
}

func request(name, class string, count int, selector string) string {
	selector = strings.ReplaceAll(selector, "gpu.", "device.attributes['gpu.nvidia.com'].")
	return fmt.Sprintf(`{name: %s, exactly: {deviceClassName: %s.nvidia.com, count: %d, selectors: [{cel: {expression: "%s"}}]}}`, name, class, count, selector)
}

// claiming gives each team the ResourceClaimTemplate of its own name.
func claiming(teams ...string) string {
	text := "\ntemplates:"
	for _, team := range teams {
		text += fmt.Sprintf("\n- {match: {team: %s}, spec: {resourceClaims: [{name: gpus, resourceClaimTemplateName: %[1]s}]}}", team)
	}
	return text
}

const oneGPU = "fleet: [{name: n, nodes: 1, gpu: H100, gpus: 1}]"

var anyGPU = claimTemplate("any", "requests: ["+request("gpu", "gpu", 1, "true")+"]")

// From kubernetes/enhancements#5690.
func TestAClaimIsNotPreempted(t *testing.T) {
	const jobs = "submit,duration,gpus,team,priority\n0,1h,1,any,0\n60,1h,1,any,100\n"
	stories, _ := playOnKube(t, oneGPU+claiming("any"), anyGPU, jobs)
	expectStories(t, stories, "0s n-0[0];", "1h n-0[0];")
	stories, _ = playOnKube(t, oneGPU, anyGPU, jobs, "policy.engine=upstream")
	expectStories(t, stories, "0s n-0[0];1h1m30s n-0[0];", "1m30s n-0[0];")
}

func TestTheAllocatorChoosesTheDevices(t *testing.T) {
	stories, _ := playOnKube(t, "fleet: [{name: a, nodes: 1, gpu: A100-40GB, gpus: 2}, {name: h, nodes: 1, gpu: H100, gpus: 4}]"+claiming("third", "large", "none"),
		claimTemplate("third", "requests: ["+request("gpu", "gpu", 1, "device.attributes['resource.kubernetes.io'].pcieRoot == 'pci0002:00'")+"]")+
			claimTemplate("large", "requests: ["+request("gpu", "gpu", 2, "gpu.cudaComputeCapability.isGreaterThan(semver('8.9.0'))")+"]")+
			claimTemplate("none", "requests: ["+request("gpu", "gpu", 1, "gpu.productName == 'Tesla T4'")+"]"),
		"submit,duration,gpus,team,gpu_type,pods\n0,100,1,third,,\n1,100,1,plain,H100,\n2,500,2,large,,\n3,100,1,third,,\n4,100,1,plain,H100,\n5,1,1,none,,\n6,1,4,large,,1\n")
	expectStories(t, stories, "0s h-0[2];", "1s h-0[0];", "2s h-0[1 3];", "1m40s h-0[2];", "1m41s h-0[0];",
		"claims none; no node has such devices", "asks for 4 GPUs in a pod, and its claims give it 2")
}

func TestMatchAttributeKeepsInstancesOnOneGPU(t *testing.T) {
	const sameGPU = ", constraints: [{matchAttribute: gpu.nvidia.com/parentUUID}]"
	small, large := request("small", "mig", 1, "gpu.profile == '1g.10gb'"), request("large", "mig", 1, "gpu.profile == '3g.40gb'")
	for constraints, want := range map[string]string{"": "1s n-0[0 1];", sameGPU: "1s n-0[1 1];"} {
		stories, _ := playOnKube(t, "fleet: [{name: n, nodes: 1, gpu: H100, gpus: 2, mig: all-balanced}]"+claiming("one", "pair"),
			claimTemplate("one", "requests: ["+large+"]")+claimTemplate("pair", "requests: ["+small+", "+large+"]"+constraints),
			"submit,duration,gpus,team\n0,100,1,one\n1,100,1,pair\n")
		expectStories(t, stories, "0s n-0[0];", want)
	}
}

func TestAQuotaOnADeviceClassCountsClaims(t *testing.T) {
	const quota = "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: q, namespace: any}, spec: {hard: {gpu.nvidia.com.deviceclass.resource.k8s.io/devices: 1, requests.nvidia.com/gpu: 0}}}"
	stories, _ := playOnKube(t, oneGPU+claiming("any"), anyGPU+quota, "submit,duration,gpus,team\n0,60,1,any\n0,60,1,any\n", "fleet.n.gpus=2")
	expectStories(t, stories, "0s n-0[0];", "1m n-0[0];")
}

func TestClaimsThatAreRefused(t *testing.T) {
	const named = "---\n{apiVersion: resource.k8s.io/v1beta1, kind: ResourceClaim, metadata: {name: c}, spec: {devices: {requests: [{name: a, deviceClassName: gpu.nvidia.com}]}}}"
	one := func(class, selector string) string {
		return claimTemplate("any", "requests: ["+request("a", class, 1, selector)+"]")
	}
	for _, c := range []struct{ manifests, override, want string }{
		{anyGPU, "policy.scheduler=fifo", "cannot be honoured by the scheduler fifo"},
		{anyGPU, "policy.admission=kueue", "does not model how kueue counts claims"},
		{named, "seed=1", `unknown ResourceClaimTemplate "any"`},
		{named, "templates.0.spec.resourceClaims=[{name: a, resourceClaimName: c}]", "is named by more than one pod"},
		{strings.Replace(anyGPU, "name: any", "name: any, namespace: other", 1), "seed=1", "is not in the namespace of the team any"},
		{one("gpus", "true"), "seed=1", `unknown DeviceClass "gpus.nvidia.com"`},
		{one("gpu", "1 +"), "seed=1", "compilation failed"},
		{one("gpu", "gpu.index == 0"), "seed=1", "no such key: index"},
		{one("mig", "true"), "fleet.n.mig=all-balanced", "matches devices of several sizes"},
	} {
		_, err := loadOnKube(t, oneGPU+claiming("any"), c.manifests, "submit,duration,gpus,team\n0,60,1,any\n0,60,1,any\n", c.override)
		if !problem.IsBadInput(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("\n got %v\nwant %s", err, c.want)
		}
	}
}

// The engine refuses a device that is taken, so the allocator and the counts agree in any run that ends.
func TestClaimsAndCountsShareAFleet(t *testing.T) {
	const generated = `workload.0={generate: {jobs: 150, rate: 14, duration: {mean: 30m, sigma: 0.5}, priorities: [{priority: 0}, {priority: 5}],
		shapes: [{cpu_per_gpu: 20}, {cpu_per_gpu: 2}], sizes: [{gpus: 0.1}, {gpus: 1}, {gpus: 2, pods: 2}], teams: [{name: any}, {name: small}, {name: plain}]}}`
	for _, gangs := range []string{"one-by-one", "all-or-nothing"} {
		_, summary := playOnKube(t, "fleet: [{name: w, nodes: 2, gpu: H100, gpus: 2}, {name: m, nodes: 1, gpu: H100, gpus: 2, mig: all-balanced}]"+claiming("any", "small"),
			anyGPU+claimTemplate("small", "requests: ["+request("a", "mig", 1, "gpu.profile == '1g.10gb'")+"]"), "", generated, "policy.gangs="+gangs)
		if summary.Jobs.Completed != 150 {
			t.Errorf("%s: %+v", gangs, summary.Jobs)
		}
	}
}

func TestEverySchedulerTellsWholeGPUsFromReplicasOfTheSameName(t *testing.T) {
	const fleet = "fleet: [{name: s, nodes: 1, gpu: H100, gpus: 1, sharing: {time_slicing: 2}}, {name: w, nodes: 1, gpu: H100, gpus: 1}, {name: m, nodes: 1, gpu: H100, gpus: 1, mig: [3g.40gb]}]"
	const jobs = "submit,duration,gpus,mig\n0,1h,1,\n60,1h,0.5,\n120,1h,0.5,\n180,1h,1,3g.40gb\n240,1h,1,\n"
	table := cli.Policies()
	for scheduler := range table.SchedulerSystems {
		for _, settings := range []string{"engine: fast", "engine: upstream", "admission: kueue, engine: fast", "admission: kueue, engine: upstream"} {
			if scheduler != "kube" && strings.Contains(settings, "kueue") {
				continue
			}
			stories, _ := playOnKube(t, fleet, "", jobs, fmt.Sprintf("policy={scheduler: %s, %s}", scheduler, settings))
			for i := range stories {
				_, stories[i], _ = strings.Cut(stories[i], " ")
			}
			expectStories(t, stories, "w-0[0];", "s-0[0];", "s-0[0];", "m-0[0];", "w-0[0];")
		}
	}
}
