package kinds

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	corev1 "k8s.io/api/core/v1"
	"volcano.sh/apis/pkg/apis/scheduling"
	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	topology "volcano.sh/apis/pkg/apis/topology/v1alpha1"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/volcano"
	"github.com/rackcast/rackcast/sim"
)

// podGroup is the pattern for the groups of the jobs whose template names it.
type podGroup struct {
	*manifests.Document
	scheduling.PodGroupSpec
}

// modelledKeys are those of Volcano's annotations that a template may have.
var modelledKeys = []string{
	v1beta1.QueueNameAnnotationKey, v1beta1.KubeGroupNameAnnotationKey, v1beta1.VolcanoGroupNameAnnotationKey, v1beta1.VolcanoGroupMinMemberAnnotationKey,
	v1beta1.PodPreemptable, topology.NetworkTopologyModeAnnotationKey, topology.NetworkTopologyHighestTierAnnotationKey,
}

func (l *loader) readPodGroup(d *manifests.Document) {
	var written v1beta1.PodGroup
	if !l.decode(d, &written) {
		return
	}
	group := podGroup{Document: d}
	if err := v1beta1.Convert_v1beta1_PodGroupSpec_To_scheduling_PodGroupSpec(&written.Spec, &group.PodGroupSpec, nil); err != nil {
		l.fail(d.Problemf("spec", "%v", err))
	}
	l.podGroups = append(l.podGroups, group)
}

func groupName(template *manifests.Template) string {
	return cmp.Or(template.Annotations[v1beta1.KubeGroupNameAnnotationKey], template.Annotations[v1beta1.VolcanoGroupNameAnnotationKey])
}

// podGroupOf returns the PodGroup that a team's template names, or an empty one if it names none.
func (l *loader) podGroupOf(team string, template *manifests.Template) (*podGroup, error) {
	name := groupName(template)
	if name == "" {
		return new(podGroup), nil
	}
	for _, namespace := range [...]string{team, ""} {
		if at := slices.IndexFunc(l.podGroups, func(g podGroup) bool { return g.Name == name && g.Namespace == namespace }); at >= 0 {
			return &l.podGroups[at], nil
		}
	}
	return nil, inScenario("templates", "team %.60q has jobs that name the PodGroup %.60q; add it to the manifests, in that namespace or with none", team, name)
}

// route says how the groups of some jobs are filled in. It changes nothing, so runs can share it.
func (l *loader) route(team, named string, template *manifests.Template) (route volcano.Route, err error) {
	group, err := l.podGroupOf(team, template)
	if err != nil {
		return route, err
	}
	if route.Queue, err = l.queueOf(team, named, cmp.Or(group.Queue, template.Annotations[v1beta1.QueueNameAnnotationKey])); err != nil {
		return route, err
	}
	if group.Document != nil {
		route.MinMember, route.Topology = int(group.MinMember), group.NetworkTopology
		return route, nil
	}

	count := func(key string) (int, bool) {
		written, given := template.Annotations[key]
		value, fault := strconv.Atoi(written)
		if given && (fault != nil || value < 1) {
			err = inScenario("templates", "the annotation %s needs a whole number above zero, not %.60q", key, written)
		}
		return value, given
	}
	route.MinMember, _ = count(v1beta1.VolcanoGroupMinMemberAnnotationKey)
	mode := strings.ToLower(template.Annotations[topology.NetworkTopologyModeAnnotationKey])
	if tier, limited := count(topology.NetworkTopologyHighestTierAnnotationKey); limited {
		route.Topology = &scheduling.NetworkTopologySpec{Mode: scheduling.NetworkTopologyMode(mode), HighestTierAllowed: &tier}
	} else if mode != "" {
		route.Topology = &scheduling.NetworkTopologySpec{Mode: scheduling.NetworkTopologyMode(mode)}
	}
	return route, err
}

// queueOf returns the queue of a team's jobs, given the names in the trace and in their template.
func (l *loader) queueOf(team, named, templated string) (int, error) {
	if l.builtIn {
		at, _ := l.findQueue(teamQueue(team))
		return at, nil
	}
	if _, found := l.findQueue(named); !found && cmp.Or(l.Choice.Admission, policies.None) != policies.None {
		named = "" // It is the admission's.
	}
	name := cmp.Or(named, templated)
	if _, found := l.findQueue(team); name == "" && found {
		name = team
	}
	at, found := l.findQueue(cmp.Or(name, defaultQueue))
	if !found {
		return 0, inScenario("manifests", "team %.60q has jobs for an %s", team, problem.Unknown("Queue", name, l.queueNames()))
	}
	return at, nil
}

func (l *loader) checkRoutes() {
	c, used := l.config, map[*podGroup]bool{}
	c.Route = func(team sim.TeamID, queue sim.QueueID, template *manifests.Template) volcano.Route {
		route, _ := l.route(l.Teams[team], l.Queues[queue], template) // Every submitter's has been checked.
		if route.Topology != nil {
			route.Topology = route.Topology.DeepCopy()
			route.Topology.Mode = cmp.Or(route.Topology.Mode, scheduling.HardNetworkTopologyMode)
		}
		return route
	}
	for _, s := range l.Submitters {
		team, named := l.Teams[s.Team], l.Queues[s.Queue]
		l.checkTemplate(s.Template)
		route, err := l.route(team, named, s.Template)
		if err != nil {
			l.fail(err)
			continue
		}
		group, _ := l.podGroupOf(team, s.Template)
		if used[group] = true; group.Document != nil {
			l.checkPodGroup(group, s.Template)
		}
		l.checkTopology(route.Topology)
		switch queue := c.Queues[route.Queue].Name; {
		case l.builtIn && named+group.Queue+s.Template.Annotations[v1beta1.QueueNameAnnotationKey] != "":
			l.remarkf("With no Queue in the manifests, Volcano puts each job in its team's queue, whichever it names.")
		case c.Hierarchical(volcano.Capacity) && (queue == rootQueue || slices.ContainsFunc(c.Queues, func(q *scheduling.Queue) bool { return q.Spec.Parent == queue })):
			l.fail(inScenario("manifests", "team %.60q has jobs for the Queue %.60q, which is a parent; Volcano takes jobs only in the leaves", team, queue))
		case !l.builtIn && l.queueSources[queue] == nil:
			l.remarkf("Jobs that name no Queue, and whose team has none of its name, go to Volcano's queue %s.", defaultQueue)
		}
	}
	for i := range l.podGroups {
		if !used[&l.podGroups[i]] {
			l.remarkf("A PodGroup has no effect unless a template names it in the annotation %s; every job has a group of its own.", v1beta1.KubeGroupNameAnnotationKey)
		}
	}
}

func (l *loader) checkTemplate(template *manifests.Template) {
	if name := template.Spec.SchedulerName; name != "" && name != corev1.DefaultSchedulerName && name != "volcano" {
		l.fail(inScenario("templates", "the schedulerName %.60q would keep pods from Volcano; write volcano, or nothing", name))
	}
	ours := func(key string) bool {
		domain, _, _ := strings.Cut(key, "/")
		return domain == "volcano.sh" || strings.HasSuffix(domain, ".volcano.sh")
	}
	for _, key := range slices.Sorted(maps.Keys(template.Annotations)) {
		if ours(key) && !slices.Contains(modelledKeys, key) {
			l.fail(inScenario("templates", "the annotation %s is not modelled; of Volcano's, a template may have %s", key, english.WordSeries(modelledKeys, "and")))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(template.Labels)) {
		if ours(key) && key != v1beta1.PodPreemptable {
			l.fail(inScenario("templates", "the label %s is not modelled; of Volcano's, a template may have %s", key, v1beta1.PodPreemptable))
		}
	}
	for _, keys := range [...]map[string]string{template.Annotations, template.Labels} {
		written, given := keys[v1beta1.PodPreemptable]
		if _, err := strconv.ParseBool(written); given && err != nil {
			l.fail(inScenario("templates", `%s needs "true" or "false"; Volcano would take %.60q as false`, v1beta1.PodPreemptable, written))
		}
	}
}

func (l *loader) checkPodGroup(g *podGroup, template *manifests.Template) {
	for _, field := range [...]string{"spec.minTaskMember", "spec.subGroupPolicy"} {
		if g.Has(field) {
			l.fail(g.Problemf(field, "is not modelled, since a job's pods have no roles; remove it"))
		}
	}
	if g.MinMember < 0 {
		l.fail(g.Problemf("spec.minMember", "must not be negative"))
	}
	if g.PriorityClassName != "" && g.PriorityClassName != template.Spec.PriorityClassName {
		l.fail(g.Problemf("spec.priorityClassName", "a group and its pods have one priority here; give the template that names this PodGroup the same priorityClassName"))
	}
	overruled := []string{v1beta1.VolcanoGroupMinMemberAnnotationKey, topology.NetworkTopologyModeAnnotationKey, topology.NetworkTopologyHighestTierAnnotationKey}
	if g.Queue != "" && g.Queue != template.Annotations[v1beta1.QueueNameAnnotationKey] {
		overruled = append(overruled, v1beta1.QueueNameAnnotationKey)
	}
	for _, key := range overruled {
		if _, given := template.Annotations[key]; given {
			l.remarkf("The annotation %s has no effect in a template that names the PodGroup %.60q, whose own spec counts.", key, g.Name)
		}
	}
	if g.MinResources != nil {
		l.remarkf("A PodGroup's minResources has no effect: each job's is what its gang requests.")
	}
}

func (l *loader) checkTopology(spec *scheduling.NetworkTopologySpec) {
	if spec == nil {
		return
	}
	fail := func(format string, args ...any) {
		l.fail(inScenario("templates", "jobs ask for a network topology"+format, args...))
	}
	all := l.config.HyperNodes
	switch {
	case l.config.Plugin(volcano.NetworkTopology) == nil || len(all) == 0:
		fail(", which takes HyperNodes and the plugin %s; add them to the manifests", volcano.NetworkTopology)
	case spec.Mode != "" && spec.Mode != scheduling.HardNetworkTopologyMode && spec.Mode != scheduling.SoftNetworkTopologyMode:
		fail(" with an %s", problem.Unknown("mode", string(spec.Mode), []string{"hard", "soft"}))
	case spec.HighestTierAllowed != nil && *spec.HighestTierAllowed < all[0].Spec.Tier:
		fail(" within tier %d, and the lowest HyperNode is of tier %d", *spec.HighestTierAllowed, all[0].Spec.Tier)
	case spec.HighestTierName != "" && !slices.ContainsFunc(all, func(h *topology.HyperNode) bool { return h.Spec.TierName == spec.HighestTierName }):
		fail(" within the tier %.60q, which is no HyperNode's tierName", spec.HighestTierName)
	}
}
