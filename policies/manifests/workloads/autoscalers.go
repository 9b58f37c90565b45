package workloads

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/strictyaml"
	"github.com/rackcast/rackcast/models/scaling"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/manifests"
)

// The kinds of autoscaler.
const (
	HPA  = "hpa"
	KPA  = "kpa"
	KEDA = "keda"
)

// Autoscaler is the settings of one, which a scenario may still change.
type Autoscaler struct {
	Kind string
	// Max is zero if there is no limit.
	scaling.Bounds
	Triggers []Trigger
	// Unread names the metrics that are not modelled. They are an error unless the scenario gives another.
	Unread problem.List

	// Horizontal holds the behavior of an HPA or of KEDA's, and Knative the windows of a KPA.
	Horizontal     scaling.HPA
	Knative        scaling.KPA
	Poll, Cooldown units.Time
}

// Trigger is a target, and the value above which it wakes a service that KEDA has scaled to zero.
type Trigger struct {
	scaling.Target
	Activation float64
	// Batched says that the real metric counts only the requests in a batch, so that it never passes a replica's slots.
	Batched bool
}

// NewAutoscaler returns one with its kind's defaults and no trigger.
func NewAutoscaler(kind string) *Autoscaler {
	return &Autoscaler{
		Kind: kind, Bounds: map[string]scaling.Bounds{HPA: {Min: 1}, KEDA: {Max: scaling.DefaultKEDAMax}}[kind],
		Horizontal: *scaling.NewHPA(scaling.Bounds{}), Knative: *scaling.NewKPA(scaling.Bounds{}, 0, 0),
		Poll: scaling.DefaultPoll, Cooldown: scaling.DefaultCooldown,
	}
}

// Policy needs a trigger and a Max.
func (a *Autoscaler) Policy() scaling.Policy {
	if kpa := a.Knative; a.Kind == KPA {
		kpa.Bounds, kpa.Metric, kpa.Target = a.Bounds, a.Triggers[0].Metric, a.Triggers[0].Value
		return &kpa
	}
	hpa := a.Horizontal
	hpa.Bounds = scaling.Bounds{Min: max(1, a.Min), Max: a.Max}
	keda := &scaling.KEDA{HPA: &hpa, ToZero: a.Min == 0, Poll: a.Poll, Cooldown: a.Cooldown}
	for _, trigger := range a.Triggers {
		hpa.Targets, keda.Activation = append(hpa.Targets, trigger.Target), append(keda.Activation, trigger.Activation)
	}
	if a.Kind == KEDA {
		return keda
	}
	return &hpa
}

func (a *Autoscaler) cannotRead(d *manifests.Document, path, what string) {
	a.Unread = append(a.Unread, d.Problemf(path, "Rackcast does not model scaling on %s; give the service a metric in its place, "+
		"as in autoscale: {metric: concurrency, target: 8}. The metrics are %s", what, strings.Join(scaling.MetricNames[:], ", ")))
}

// findAutoscaler takes the HorizontalPodAutoscaler or ScaledObject that refers to an object, if there is one.
func (s *Service) findAutoscaler(kind, name string) {
	var first *manifests.Document
	for _, d := range s.set.InGroups("autoscaling", "keda.sh") {
		const target = "spec.scaleTargetRef."
		if d.Text(target+"name") != name || cmp.Or(d.Text(target+"kind"), "Deployment") != kind || d.Namespace != "" && s.Namespace != "" && d.Namespace != s.Namespace {
			continue
		}
		switch d.Take(); {
		case d.Kind == "HorizontalPodAutoscaler" && d.Text("metadata.ownerReferences.0.kind") == "ScaledObject": // KEDA made it.
			continue
		case first != nil:
			s.problems = append(s.problems, d.Problemf("", "scales the same object as %s does; keep one", first))
		case d.Kind == "ScaledObject":
			s.readScaledObject(d)
		case d.Version != "v2":
			s.problems = append(s.problems, d.Problemf("apiVersion", "Rackcast reads this kind only as autoscaling/v2"))
		default:
			s.readHPA(d)
		}
		first = d
	}
}

func (s *Service) readHPA(d *manifests.Document) {
	hpa, a := new(autoscalingv2.HorizontalPodAutoscaler), NewAutoscaler(HPA)
	if !s.decodeOther(d, hpa, manifests.Release) {
		return
	}
	s.Autoscaler, a.Bounds = a, scaling.Bounds{Min: int(ptr.Deref(hpa.Spec.MinReplicas, 1)), Max: int(hpa.Spec.MaxReplicas)}
	if a.Min < 1 || a.Max < a.Min {
		s.problems = append(s.problems, d.Problemf("spec", "needs a minReplicas of 1 or more, and a maxReplicas that is no less"))
	}
	if s.behave(d, "spec.behavior", hpa.Spec.Behavior); len(hpa.Spec.Metrics) == 0 {
		a.cannotRead(d, "spec", "cpu, which an HPA with no metrics follows")
	}
	for i, metric := range hpa.Spec.Metrics {
		path, name, target := fmt.Sprint("spec.metrics.", i), "the use of cpu or memory", autoscalingv2.MetricTarget{}
		switch {
		case metric.Pods != nil:
			name, target = metric.Pods.Metric.Name, metric.Pods.Target
		case metric.External != nil:
			name, target = metric.External.Metric.Name, metric.External.Target
		case metric.Object != nil:
			name, target = metric.Object.Metric.Name, metric.Object.Target
		}
		switch known, is := s.metricNamed(name); {
		case !is:
			a.cannotRead(d, path, fmt.Sprintf("%.100s", name))
		case target.AverageValue == nil || target.AverageValue.Sign() <= 0:
			a.cannotRead(d, path, "a target that is not an averageValue above 0")
		default:
			a.Triggers = append(a.Triggers, Trigger{
				Target: scaling.Target{Metric: known, Value: target.AverageValue.AsApproximateFloat64(), External: metric.Pods == nil}, Batched: batchedNames.MatchString(name),
			})
		}
	}
}

func (s *Service) behave(d *manifests.Document, path string, behavior *autoscalingv2.HorizontalPodAutoscalerBehavior) {
	if behavior == nil {
		return
	}
	read := func(path string, given *autoscalingv2.HPAScalingRules, rules *scaling.Rules) {
		if given == nil {
			return
		}
		if seconds := given.StabilizationWindowSeconds; seconds != nil {
			rules.Window = units.Time(*seconds) * units.Second
		}
		if given.Tolerance != nil {
			rules.Tolerance = given.Tolerance.AsApproximateFloat64()
		}
		choice := ptr.Deref(given.SelectPolicy, autoscalingv2.MaxChangePolicySelect)
		rules.Cautious, rules.Disabled = choice == autoscalingv2.MinChangePolicySelect, choice == autoscalingv2.DisabledPolicySelect
		if rules.Window < 0 || rules.Window > units.Hour || rules.Tolerance < 0 || !rules.Cautious && !rules.Disabled && choice != autoscalingv2.MaxChangePolicySelect {
			s.problems = append(s.problems, d.Problemf(path, "needs a stabilizationWindowSeconds from 0 to 3600, a tolerance of 0 or more, and a selectPolicy of Max, Min or Disabled"))
		}
		for i, policy := range given.Policies {
			step := scaling.Step{Value: int(policy.Value), Percent: policy.Type == autoscalingv2.PercentScalingPolicy, Period: units.Time(policy.PeriodSeconds) * units.Second}
			if rules.Steps = append(rules.Steps, step); step.Value < 1 || step.Period <= 0 || step.Period > 30*units.Minute || !step.Percent && policy.Type != autoscalingv2.PodsScalingPolicy {
				s.problems = append(s.problems, d.Problemf(fmt.Sprint(path, ".policies.", i), "needs a type of Pods or Percent, a value from 1, and periodSeconds from 1 to 1800"))
			}
		}
	}
	hpa := &s.Autoscaler.Horizontal
	read(path+".scaleUp", behavior.ScaleUp, &hpa.Up)
	read(path+".scaleDown", behavior.ScaleDown, &hpa.Down)
	hpa.Behave()
}

// The names that model servers, and the adapters in front of them, give their metrics.
var (
	waitingNames = regexp.MustCompile(`(?i)(num_requests_waiting|num_queue_reqs|tgi_queue_size|pending_request_count)(\||$)`)
	batchedNames = regexp.MustCompile(`(?i)num_requests_running|num_running_reqs|tgi_batch_current_size`)
	runningNames = regexp.MustCompile(`(?i)(` + batchedNames.String() + `|requests_in_flight|in_?flight_requests)(\||$)`)
	rateNames    = regexp.MustCompile(`(?i)(requests[-_]per[-_]second|(^|[-_])[rq]ps)$`)
	// gaugeQuery and rateQuery are PromQL with neither spaces nor label matchers.
	gaugeQuery    = regexp.MustCompile(`^(?:(sum|avg)\(([\w:]+)\)|([\w:]+))$`)
	rateQuery     = regexp.MustCompile(`^(sum|avg)\(i?rate\([\w:]*requests?(_success|_count)?(_total|_count)\[\w+\]\)\)$`)
	labelMatchers = regexp.MustCompile(`\{[^}]*\}|\s`)
	// A count of failures, by its name or by a matcher of the status, is no measure of the load.
	failureNames    = regexp.MustCompile(`(?i)fail|error|reject|dropped|abort|timeout`)
	failureMatchers = regexp.MustCompile(`(?i)(code|status)(_class)?\s*(=~?\s*["']([45]|fail|error)|![=~]\s*["'](2|succe|ok))`)
)

func (s *Service) metricNamed(name string) (metric scaling.Metric, known bool) {
	switch {
	case waitingNames.MatchString(name):
		metric = scaling.Queue
	case runningNames.MatchString(name):
		metric = scaling.Concurrency
	case rateNames.MatchString(name) && !failureNames.MatchString(name):
		metric = scaling.Rate
	default:
		return 0, false
	}
	s.note("%.100s is read as the metric %s", name, scaling.MetricNames[metric])
	return metric, true
}

// metricQueried also says whether the query is for the mean over replicas.
func (s *Service) metricQueried(query string) (metric scaling.Metric, mean, known bool) {
	bare := labelMatchers.ReplaceAllString(query, "")
	if failureMatchers.MatchString(query) {
		return 0, false, false
	} else if parts := rateQuery.FindStringSubmatch(bare); parts != nil && !failureNames.MatchString(bare) {
		s.note("%.100s is read as the metric rps", bare)
		return scaling.Rate, parts[1] == "avg", true
	} else if parts := gaugeQuery.FindStringSubmatch(bare); parts != nil {
		metric, known = s.metricNamed(parts[2] + parts[3])
		return metric, parts[1] == "avg", known
	}
	return 0, false, false
}

type scaledObject struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ScaleTargetRef   strictyaml.Opaque `json:"scaleTargetRef"`
		PollingInterval  *int32            `json:"pollingInterval"`
		CooldownPeriod   *int32            `json:"cooldownPeriod"`
		IdleReplicaCount *int              `json:"idleReplicaCount"`
		MinReplicaCount  int               `json:"minReplicaCount"`
		MaxReplicaCount  *int              `json:"maxReplicaCount"`
		Advanced         struct {
			HPA struct {
				Behavior *autoscalingv2.HorizontalPodAutoscalerBehavior `json:"behavior"`
			} `json:"horizontalPodAutoscalerConfig"`
			Modifiers struct {
				Formula string `json:"formula"`
			} `json:"scalingModifiers"`
		} `json:"advanced"`
		Triggers []struct {
			Type       string                         `json:"type"`
			MetricType autoscalingv2.MetricTargetType `json:"metricType"`
			Metadata   map[string]string              `json:"metadata"`
		} `json:"triggers"`
	} `json:"spec"`
}

func (s *Service) readScaledObject(d *manifests.Document) {
	object, a := new(scaledObject), NewAutoscaler(KEDA)
	d.Ignore(object, "spec", `fallback initialCooldownPeriod advanced.restoreToOriginalReplicaCount advanced.horizontalPodAutoscalerConfig.name
		advanced.scalingModifiers.target advanced.scalingModifiers.activationTarget advanced.scalingModifiers.metricType
		triggers.*.name triggers.*.authenticationRef triggers.*.useCachedMetrics`)
	if !s.decodeOther(d, object, "KEDA 2.21") {
		return
	}
	spec := &object.Spec
	s.Autoscaler, a.Bounds = a, scaling.Bounds{Min: spec.MinReplicaCount, Max: ptr.Deref(spec.MaxReplicaCount, a.Max)}
	if spec.PollingInterval != nil {
		a.Poll = units.Time(*spec.PollingInterval) * units.Second
	}
	if spec.CooldownPeriod != nil {
		a.Cooldown = units.Time(*spec.CooldownPeriod) * units.Second
	}
	if a.Min < 0 || a.Max < max(1, a.Min) || a.Poll <= 0 || a.Cooldown < 0 || len(spec.Triggers) == 0 {
		s.problems = append(s.problems, d.Problemf("spec", "needs triggers, a pollingInterval from 1, a maxReplicaCount from 1 and no less than minReplicaCount, and nothing negative"))
	}
	if spec.IdleReplicaCount != nil {
		if *spec.IdleReplicaCount != 0 || a.Min > 1 {
			s.problems = append(s.problems, d.Problemf("spec.idleReplicaCount", "is modelled only as 0, with a minReplicaCount of 1; remove it"))
		}
		a.Min = 0
	}
	for key, value := range object.Annotations {
		if strings.HasPrefix(key, "autoscaling.keda.sh/paused") && value != "false" {
			s.problems = append(s.problems, d.Problemf("metadata.annotations", "pause it; remove them, or leave it out with --set manifests.ScaledObject=null"))
			break
		}
	}
	if s.behave(d, "spec.advanced.horizontalPodAutoscalerConfig.behavior", spec.Advanced.HPA.Behavior); spec.Advanced.Modifiers.Formula != "" {
		a.cannotRead(d, "spec.advanced.scalingModifiers", "a formula")
	}
	for i, trigger := range spec.Triggers {
		path := fmt.Sprint("spec.triggers.", i)
		if trigger.Type != "prometheus" {
			a.cannotRead(d, path, fmt.Sprintf("a trigger of the type %.60q", trigger.Type))
			continue
		}
		threshold, err := strconv.ParseFloat(trigger.Metadata["threshold"], 64)
		activation, other := strconv.ParseFloat(cmp.Or(trigger.Metadata["activationThreshold"], "0"), 64)
		switch metric, mean, known := s.metricQueried(trigger.Metadata["query"]); {
		case err != nil || other != nil || !(threshold > 0 && activation >= 0):
			s.problems = append(s.problems, d.Problemf(path+".metadata", "needs a threshold above 0, and any activationThreshold from 0"))
		case !known:
			a.cannotRead(d, path+".metadata.query", "this query")
		case mean != (trigger.MetricType == autoscalingv2.ValueMetricType):
			a.cannotRead(d, path, "a query that does not suit its metricType: avg goes with Value, and sum with AverageValue, which is the default")
		default:
			a.Triggers = append(a.Triggers, Trigger{scaling.Target{Metric: metric, Value: threshold, External: !mean}, activation, batchedNames.MatchString(trigger.Metadata["query"])})
		}
	}
}
