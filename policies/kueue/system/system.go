// Package system offers Kueue's two engines to a scenario.
package system

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/kueue/fast"
	"github.com/rackcast/rackcast/policies/kueue/kinds"
	"github.com/rackcast/rackcast/policies/kueue/upstream"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// New returns Kueue.
func New() policies.System[sim.Admission] {
	return policies.System[sim.Admission]{Upstream: kinds.Release, Groups: kinds.Groups(), Prepare: prepare, Allowances: kinds.Allowances}
}

func prepare(setting *policies.Setting) (*policies.Plan[sim.Admission], error) {
	config, remarks, err := kinds.Load(setting)
	if err != nil {
		return nil, err
	}
	layout := kueue.NewLayout(config)
	problems := layout.Schedule(setting.Choice.QuotaChangesIn(setting.Fleet, (*policies.QuotaChange).OfKueue))
	plan := &policies.Plan[sim.Admission]{
		Fast:     func() sim.Admission { return kueue.NewAdmission(layout, fast.New(layout)) },
		Upstream: func() sim.Admission { return kueue.NewAdmission(layout, upstream.New(layout)) },
		Remarks:  remarks, Quotas: layout.Quotas, Screen: policies.EverPasses(layout.Eras(), fast.Screen),
		Outcomes: func(submitter policies.Submitter) []*manifests.Template { return outcomes(layout, submitter) },
		Assumptions: []results.Assumption{
			{Subject: "Time that a cycle of Kueue takes", Value: "none", Source: "assumption"},
			{Subject: "Time for an evicted job to give back its quota", Value: "until its pods are gone, and at least " + kueue.QuickestEviction.String(), Source: "assumption"},
		},
	}
	for _, name := range slices.Sorted(maps.Keys(config.Checks)) {
		plan.Assumptions = append(plan.Assumptions, results.Assumption{
			Subject: "AdmissionCheck " + name, Value: "passes after " + config.Checks[name].String(), Source: "scenario",
		})
	}

	if slices.Contains(layout.TopologyAware, true) {
		plan.FixedFleet = "Kueue's topology-aware scheduling"
		if !setting.OnKubernetes {
			problems.Addf("policy.scheduler", "%s cannot keep pods to the topology domains that Kueue gives them; choose kube", setting.Choice.Scheduler)
		}
		if setting.Choice.Autoscaler != policies.None {
			problems.Addf("policy.autoscaler", "Kueue's topology-aware scheduling places pods only on nodes that exist, so it would never let a fleet grow; choose none")
		}
	}
	for _, submitter := range setting.Submitters {
		if wishes, _ := kueue.WishesOf(submitter.Template); wishes.Topology != nil && wishes.Topology.PodSetSliceSize != nil {
			plan.Uncovered = []string{"slices of a pod set"}
		}
	}
	return plan, problems.Err()
}

// outcomes returns a submitter's template as each choice of flavors would leave it.
func outcomes(layout *kueue.Layout, submitter policies.Submitter) []*manifests.Template {
	queue := layout.RouteOf(submitter.Team, submitter.Queue, submitter.Template).Queue
	templates := []*manifests.Template{submitter.Template}
	// Any job of a submitter with GPUs asks for them, so their flavor narrows its nodes whatever else it asks for.
	gpus := corev1.ResourceName(submitter.Template.GPUResource)
	for group, flavors := range layout.Groups[queue] {
		var next []*manifests.Template
		if group != layout.GroupOf(queue, gpus) || layout.Excluded(gpus) {
			next = slices.Clone(templates)
		}
		for _, flavor := range flavors {
			for _, template := range templates {
				if with := layout.WithFlavor(template, flavor); !slices.Contains(next, with) {
					next = append(next, with)
				}
			}
		}
		templates = next
	}
	return templates
}
