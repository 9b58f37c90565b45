package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// Quotas are the limits of a cluster's ResourceQuotas that pods count against.
type Quotas struct {
	fleet   *sim.Fleet
	classes []*schedulingv1.PriorityClass
	limits  []limit
	byTeam  [][]int // Indexes in limits.
}

// limit is one entry of a ResourceQuota's hard limits.
type limit struct {
	quota *corev1.ResourceQuota
	// resource is what pods request, or "pods". The amount is in thousandths for CPU.
	resource corev1.ResourceName
	amount   int64
}

// ReadQuotas returns the quotas of the teams' namespaces, or nil if none limits pods, and remarks on the others.
func ReadQuotas(set *manifests.Set, fleet *sim.Fleet, namespaces []*corev1.Namespace) (_ *Quotas, remarks []string, problems problem.List) {
	q := &Quotas{fleet: fleet, classes: set.PriorityClasses, byTeam: make([][]int, len(namespaces))}
	teams := map[string]int{}
	for team, namespace := range namespaces {
		teams[namespace.Name] = team
	}
	for _, quota := range set.ResourceQuotas {
		source := set.Source(quota)
		team, known := teams[cmp.Or(quota.Namespace, corev1.NamespaceDefault)]
		if !known {
			remarks = append(remarks, fmt.Sprintf("%s limits nothing: no team has its namespace", source))
			continue
		}
		problems = append(problems, checkScopes(quota, source)...)
		for _, key := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			name, fault := limited(key)
			if fault != "" {
				problems = append(problems, source.Problemf("spec.hard", "Rackcast does not model a limit on %s: %s", key, fault))
			} else if name != "" {
				hard := quota.Spec.Hard[key]
				q.byTeam[team] = append(q.byTeam[team], len(q.limits))
				q.limits = append(q.limits, limit{quota, name, roundDown(name, hard)})
			}
		}
	}
	if len(q.limits) == 0 {
		q = nil
	}
	return q, remarks, problems
}

func roundDown(name corev1.ResourceName, hard resource.Quantity) int64 {
	const unlimited = 1 << 60
	scale := resource.Scale(0)
	if name == corev1.ResourceCPU {
		scale = resource.Milli
	}
	if hard.Cmp(*resource.NewScaledQuantity(unlimited, scale)) > 0 {
		return unlimited
	}
	amount := hard.ScaledValue(scale)
	if hard.Cmp(*resource.NewScaledQuantity(amount, scale)) < 0 {
		amount--
	}
	return amount
}

// limited returns what a key of a quota counts among pods, which may be nothing, or else why it is not modelled.
func limited(key corev1.ResourceName) (name corev1.ResourceName, fault string) {
	text := string(key)
	switch {
	case key == corev1.ResourcePods || key == "count/pods":
		return corev1.ResourcePods, ""
	case key == corev1.ResourceCPU || key == corev1.ResourceMemory || key == corev1.ResourceEphemeralStorage ||
		strings.HasPrefix(text, corev1.ResourceHugePagesPrefix):
		return key, ""
	case key == corev1.ResourceRequestsStorage:
		return "", ""
	case strings.HasSuffix(text, corev1.ResourceClaimsPerClass):
		return key, ""
	case strings.HasPrefix(text, corev1.DefaultResourceRequestsPrefix):
		return corev1.ResourceName(strings.TrimPrefix(text, corev1.DefaultResourceRequestsPrefix)), ""
	case strings.HasPrefix(text, "limits."):
		return "", "jobs have requests only; remove it, or limit requests." + strings.TrimPrefix(text, "limits.")
	case strings.HasPrefix(text, "count/") && (strings.Contains(text, "job") || strings.Contains(text, "workload")):
		return "", "a job over it would be rejected, not queued; remove it, or limit pods"
	}
	return "", ""
}

func scopesOf(quota *corev1.ResourceQuota) (scopes []corev1.ScopedResourceSelectorRequirement) {
	for _, scope := range quota.Spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if selector := quota.Spec.ScopeSelector; selector != nil {
		scopes = append(scopes, selector.MatchExpressions...)
	}
	return scopes
}

func checkScopes(quota *corev1.ResourceQuota, source *manifests.Document) (problems problem.List) {
	for i, scope := range scopesOf(quota) {
		path := "spec.scopeSelector"
		if i < len(quota.Spec.Scopes) {
			path = "spec.scopes"
		}
		if scope.ScopeName != corev1.ResourceQuotaScopePriorityClass {
			problems = append(problems, source.Problemf(path, "Rackcast does not model the scope %s; valid: PriorityClass", scope.ScopeName))
		}
	}
	return problems
}

// className returns the PriorityClass that a template names or else the first that has the job's priority, if any.
func (q *Quotas) className(template *manifests.Template, priority int32) string {
	if name := template.Spec.PriorityClassName; name != "" {
		return name
	}
	for _, class := range q.classes {
		if class.Value == priority {
			return class.Name
		}
	}
	return ""
}

func (l *limit) covers(class string) bool {
	for _, scope := range scopesOf(l.quota) {
		holds := class != ""
		if scope.Operator == corev1.ScopeSelectorOpIn || scope.Operator == corev1.ScopeSelectorOpNotIn {
			holds = slices.Contains(scope.Values, class)
		}
		if negated := scope.Operator == corev1.ScopeSelectorOpNotIn || scope.Operator == corev1.ScopeSelectorOpDoesNotExist; holds == negated {
			return false
		}
	}
	return true
}

// charge is what some pods count against one limit.
type charge struct {
	limit  int
	amount int64
}

// charges returns what a pod of a job counts against each limit that covers it.
func (q *Quotas) charges(job *sim.JobSpec, pod *sim.PodShape) (charges []charge) {
	template := manifests.TemplateOf(pod)
	class := q.className(template, job.Priority)
	for _, index := range q.byTeam[job.Team] {
		l := &q.limits[index]
		if !l.covers(class) {
			continue
		}
		var amount int64
		switch extended := slices.Index(q.fleet.Extended, string(l.resource)); {
		case l.resource == corev1.ResourcePods:
			amount = 1
		case l.resource == corev1.ResourceCPU:
			amount = int64(pod.Request.CPU)
		case l.resource == corev1.ResourceMemory:
			amount = int64(pod.Request.Memory)
		case string(l.resource) == template.GPUResource:
			amount = pod.Request.WholeGPUs() + pod.Request.Amount(extended)
		default:
			amount = new(template.Requested(pod.Request)).Amount(extended) + template.Claims.DevicesOf(l.resource)
		}
		charges = append(charges, charge{index, amount})
	}
	return charges
}

// total returns what all the pods of a job count against each limit.
func (q *Quotas) total(job *sim.JobSpec, shape *sim.JobShape) (total []charge) {
	for _, set := range shape.Sets {
		for _, each := range q.charges(job, set.Pod) {
			at := slices.IndexFunc(total, func(c charge) bool { return c.limit == each.limit })
			if at < 0 {
				at, total = len(total), append(total, charge{limit: each.limit})
			}
			total[at].amount += each.amount * int64(set.Count)
		}
	}
	return total
}

// Screen says why the quotas would never let a job's pods be created, or returns "".
func (q *Quotas) Screen(job *sim.JobSpec) string {
	if len(q.byTeam[job.Team]) == 0 {
		return ""
	}
	for _, need := range q.total(job, job.Shape) {
		l := &q.limits[need.limit]
		switch mustState := l.resource == corev1.ResourceCPU || l.resource == corev1.ResourceMemory; {
		case need.amount > l.amount:
			return fmt.Sprintf("needs %s of %s; ResourceQuota %s allows %s", l.format(need.amount), l.resource, l.quota.Name, l.format(l.amount))
		case need.amount == 0 && mustState:
			return fmt.Sprintf("requests no %s, which ResourceQuota %s requires of every pod; give it some, or add a LimitRange", l.resource, l.quota.Name)
		}
	}
	return ""
}

func (l *limit) format(amount int64) string {
	switch l.resource {
	case corev1.ResourceCPU:
		return resource.NewMilliQuantity(amount, resource.DecimalSI).String()
	case corev1.ResourceMemory:
		return resource.NewQuantity(amount, resource.BinarySI).String()
	}
	return fmt.Sprint(amount)
}
