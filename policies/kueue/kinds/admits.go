package kinds

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/policies/kueue"
	"github.com/rackcast/rackcast/policies/manifests"
)

// checkAdmits reports whatever would keep a submitter's jobs out of their queue, however empty it is.
func (r *router) checkAdmits(submitter policies.Submitter, route kueue.Route) {
	team, queue := r.Teams[submitter.Team], r.config.Queues[route.Queue]
	namespace := r.Manifests.NamespaceLabels(team)
	if r.settings != nil && !selects(r.config.Settings.ManagedJobsNamespaceSelector, namespace) {
		r.fail(r.settings.Problemf("managedJobsNamespaceSelector",
			"leaves out the namespace %.60q, whose jobs would bypass Kueue, which Rackcast does not model; label the Namespace in the manifests, or remove the selector", team))
	}
	r.checkTemplate(submitter.Template, queue)
	d := r.sources[queue]
	if d == nil {
		return // A built-in queue is open to all.
	}

	r.checkRunning(d, *queue.Spec.StopPolicy)
	r.checkRunning(r.sources[route.Local], *route.Local.Spec.StopPolicy)
	if selector := queue.Spec.NamespaceSelector; selector == nil {
		r.fail(d.Problemf("spec.namespaceSelector", "is absent, so the queue admits no namespace's jobs; write {} to admit all"))
	} else if !selects(selector, namespace) {
		r.fail(d.Problemf("spec.namespaceSelector", "leaves out team %.60q, whose jobs come to this queue; add its Namespace to the manifests with labels that match %s",
			team, metav1.FormatLabelSelector(selector)))
	}
	groups := queue.Spec.ResourceGroups
	for _, name := range r.requested(submitter) {
		if i := slices.IndexFunc(groups, func(g kueueapi.ResourceGroup) bool { return slices.Contains(g.CoveredResources, name) }); i >= 0 {
			r.checkNodes(&groups[i])
		} else {
			r.fail(d.Problemf("spec.resourceGroups", "does not cover %s, so the jobs that ask for it would never be admitted; "+
				"give it a quota, or list it in the Configuration's resources.excludeResourcePrefixes", name))
		}
	}
}

func selects(selector *metav1.LabelSelector, namespace labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(namespace)
}

func (r *router) checkRunning(d *manifests.Document, policy kueueapi.StopPolicy) {
	if policy != kueueapi.None {
		r.fail(d.Problemf("spec.stopPolicy", "is %s, so the jobs that come to this queue would never be admitted; set it to None", policy))
	}
}

// openStopped opens the stopped queues, to which no job comes by now, so that no engine meets a stop policy.
// In Kueue too, a stopped queue's quota stays in its cohort.
func (l *loader) openStopped() {
	for _, queue := range l.config.Queues {
		if *queue.Spec.StopPolicy != kueueapi.None && queue.Spec.CohortName != "" {
			l.remarkf("%s is stopped, and still lends its quota to its cohort.", l.sources[queue])
		}
		queue.Spec.StopPolicy = new(kueueapi.None)
	}
}

func (r *router) flavor(name kueueapi.ResourceFlavorReference) *kueueapi.ResourceFlavor {
	at, _ := find(r.config.Flavors, name)
	return r.config.Flavors[at]
}

// levels returns the node labels of a flavor's topology, if it has one.
func (r *router) levels(flavor *kueueapi.ResourceFlavor) (levels []string) {
	if flavor.Spec.TopologyName != nil {
		at, _ := find(r.config.Topologies, *flavor.Spec.TopologyName)
		for _, level := range r.config.Topologies[at].Spec.Levels {
			levels = append(levels, level.NodeLabel)
		}
	}
	return levels
}

// checkNodes names the flavors of a group that no node is of. That is a problem if it is all of them.
func (r *router) checkNodes(group *kueueapi.ResourceGroup) {
	served := false
	for _, quotas := range group.Flavors {
		if _, known := r.unmatched[quotas.Name]; !known {
			r.unmatched[quotas.Name] = r.whyNoNode(r.flavor(quotas.Name))
		}
		served = served || r.unmatched[quotas.Name] == ""
	}
	for _, quotas := range group.Flavors {
		if d, reason := r.sources[r.flavor(quotas.Name)], r.unmatched[quotas.Name]; !served {
			r.fail(d.Problemf("spec.nodeLabels", "%s", reason))
		} else if reason != "" {
			r.remarkf("No job can run on %s: %s.", d, reason)
		}
	}
}

func (r *router) whyNoNode(flavor *kueueapi.ResourceFlavor) string {
	template := new(manifests.Template).With(flavor.Spec.NodeLabels, nil)
	if reason := template.Unmatched(r.Fleet); reason != "" {
		return reason + "; correct the flavor, or give a pool those labels"
	}
	// Kueue leaves out of a topology the nodes that lack any of its levels.
	for _, level := range r.levels(flavor) {
		template = template.Requiring(corev1.NodeSelectorRequirement{Key: level, Operator: corev1.NodeSelectorOpExists})
		if template.Unmatched(r.Fleet) != "" {
			return "none of its nodes has the label " + level + ", a level of its topology; add it to their pool's domains or labels"
		}
	}
	return ""
}
