package workloads

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/rackcast/rackcast/models/scaling"
	"github.com/rackcast/rackcast/models/units"
)

const (
	kservePrefix  = "serving.kserve.io/"
	knativePrefix = "autoscaling.knative.dev/"
)

type inferenceService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Predictor predictor `json:"predictor"`
	} `json:"spec"`
}

type predictor struct {
	corev1.PodSpec `json:",inline"`
	Labels         map[string]string `json:"labels"`
	Annotations    map[string]string `json:"annotations"`

	MinReplicas          *int                      `json:"minReplicas"`
	MaxReplicas          int                       `json:"maxReplicas"`
	ScaleTarget          *int                      `json:"scaleTarget"`
	ScaleMetric          string                    `json:"scaleMetric"`
	ContainerConcurrency int                       `json:"containerConcurrency"`
	Timeout              int32                     `json:"timeout"`
	DeploymentStrategy   appsv1.DeploymentStrategy `json:"deploymentStrategy"`

	// One of these, or else the first of its containers, serves the model.
	Model       *corev1.Container `json:"model"`
	HuggingFace *corev1.Container `json:"huggingface"`
	LightGBM    *corev1.Container `json:"lightgbm"`
	ONNX        *corev1.Container `json:"onnx"`
	Paddle      *corev1.Container `json:"paddle"`
	PMML        *corev1.Container `json:"pmml"`
	PyTorch     *corev1.Container `json:"pytorch"`
	SKLearn     *corev1.Container `json:"sklearn"`
	TensorFlow  *corev1.Container `json:"tensorflow"`
	Triton      *corev1.Container `json:"triton"`
	XGBoost     *corev1.Container `json:"xgboost"`
}

func readInferenceService(s *Service) {
	const path = "spec.predictor"
	object := new(inferenceService)
	s.Ignore(object, path, `logger batcher canaryTrafficPercent scaleMetricType autoScaling storageUris
		*.storageUri *.storage *.runtime *.runtimeVersion *.protocolVersion *.modelFormat`)
	for _, part := range [...]string{"spec.transformer", "spec.explainer"} {
		if s.Has(part) {
			s.fail(part, "is a second set of replicas, which Rackcast does not chain to the predictor; remove it, and describe it as a service of its own")
		}
	}
	if s.Has(path + ".workerSpec") {
		s.fail(path+".workerSpec", "takes its sizes from a ServingRuntime, which Rackcast does not read; remove it, and give the service pods and gpus")
	}
	if len(s.problems) > 0 || !s.decode(object, "KServe's v1beta1") {
		return
	}
	p := &object.Spec.Predictor
	pod := corev1.PodTemplateSpec{Spec: p.PodSpec}
	pod.Labels = labels.Merge(labels.Merge(object.Labels, p.Labels), labels.Set{kservePrefix + "inferenceservice": s.Meta.Name, "component": "predictor"})
	pod.Annotations = labels.Merge(object.Annotations, p.Annotations)
	if server := cmp.Or(p.Model, p.HuggingFace, p.LightGBM, p.ONNX, p.Paddle, p.PMML, p.PyTorch, p.SKLearn, p.TensorFlow, p.Triton, p.XGBoost); server != nil {
		pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, *server)
	}
	if len(pod.Spec.Containers) == 0 || p.ContainerConcurrency < 0 || p.Timeout < 0 || ptr.Deref(p.MinReplicas, 1) < 0 || p.MaxReplicas != 0 && p.MaxReplicas < ptr.Deref(p.MinReplicas, 1) {
		s.fail(path, "needs a model or containers, a maxReplicas no less than minReplicas, and nothing negative")
		return
	}
	s.defaultRequests(&pod.Spec.Containers[0].Resources)
	s.add(path, &pod, 1)
	s.Copies, s.Concurrency, s.Timeout = int32(min(ptr.Deref(p.MinReplicas, 1), 1<<30)), p.ContainerConcurrency, units.Time(p.Timeout)*units.Second

	switch mode := pod.Annotations[kservePrefix+"deploymentMode"]; mode {
	case "", "Serverless", "Knative":
		s.Surge = intstr.FromString("100%") // A new revision is ready before it takes the traffic.
		s.readKnative(p, pod.Annotations)
	case "RawDeployment", "Standard":
		s.follow(path+".deploymentStrategy", &p.DeploymentStrategy)
		s.readStandard(p, pod.Annotations[kservePrefix+"autoscalerClass"])
	default:
		s.fail("metadata.annotations", "Rackcast does not model the deploymentMode %.60q; the modes are Knative and Standard", mode)
	}
}

// defaultRequests does as KServe's webhook does.
func (s *Service) defaultRequests(resources *corev1.ResourceRequirements) {
	if resources.Requests == nil {
		resources.Requests = corev1.ResourceList{}
	}
	for _, fallback := range [...][2]string{{"cpu", "1"}, {"memory", "2Gi"}} {
		name, amount := corev1.ResourceName(fallback[0]), resource.MustParse(fallback[1])
		if _, given := resources.Requests[name]; given {
			continue
		} else if limit, has := resources.Limits[name]; has && limit.Cmp(amount) < 0 {
			amount = limit
		}
		resources.Requests[name] = amount
		s.note("it requests KServe's default of %s %s", &amount, name)
	}
}

// readStandard is for a predictor that KServe runs as a plain Deployment.
func (s *Service) readStandard(p *predictor, class string) {
	if class == "external" || class == "none" {
		s.findAutoscaler("Deployment", s.Name+"-predictor")
		return
	}
	a := NewAutoscaler(HPA)
	a.Min = max(1, int(s.Copies))
	what := cmp.Or(p.ScaleMetric, "cpu")
	if class == KEDA {
		a, what = NewAutoscaler(KEDA), "the metrics under autoScaling"
		a.Min = int(s.Copies)
	}
	if a.Max = max(1, a.Min, p.MaxReplicas); a.Max == a.Min {
		s.Copies = int32(a.Min)
		return
	}
	a.cannotRead(s.Document, "spec.predictor", fmt.Sprintf("%.60s", what))
	s.Autoscaler = a
}

func (s *Service) readKnative(p *predictor, annotations map[string]string) {
	a := NewAutoscaler(KPA)
	s.Autoscaler, a.Min = a, int(s.Copies) // KServe overwrites any min-scale.
	// Knative takes most names both with dashes and in camel case.
	given := map[string]string{}
	for key, value := range annotations {
		if name, is := strings.CutPrefix(key, knativePrefix); is {
			plain := strings.ToLower(strings.ReplaceAll(name, "-", ""))
			if _, both := given[plain]; !both || name == strings.ToLower(name) {
				given[plain] = value
			}
		}
	}
	text := func(name string) string { return given[strings.ReplaceAll(name, "-", "")] }
	number := func(name string, least, most, fallback float64) float64 {
		value, err := strconv.ParseFloat(text(name), 64)
		if text(name) == "" {
			return fallback
		} else if err != nil || !(least <= value && value <= most) {
			s.fail("metadata.annotations", "%s%s is not a number from %v to %v", knativePrefix, name, least, most)
			return fallback
		}
		return value
	}
	span := func(name string, least, fallback units.Time) units.Time {
		length, err := time.ParseDuration(text(name))
		if value := units.Time(length.Microseconds()); err == nil && least <= value && value <= units.Hour {
			return value
		} else if text(name) != "" {
			s.fail("metadata.annotations", "%s%s is not a time from %v to 1h", knativePrefix, name, least)
		}
		return fallback
	}
	const most = 1e6
	k := &a.Knative
	a.Max = cmp.Or(p.MaxReplicas, int(number("max-scale", 0, most, 0)))
	k.Window, k.DownDelay = span("window", 6*units.Second, k.Window), span("scale-down-delay", 0, 0)
	k.PanicWindow = units.Time(float64(k.Window) * number("panic-window-percentage", 1, 100, 10) / 100)
	k.PanicThreshold = number("panic-threshold-percentage", 110, 1000, 100*k.PanicThreshold) / 100
	k.ZeroGrace = max(k.ZeroGrace, span("scale-to-zero-pod-retention-period", 0, 0))
	k.Activation = int(number("activation-scale", 1, most, 0))

	target := scaling.Target{Metric: scaling.Concurrency, Value: float64(cmp.Or(p.ContainerConcurrency, scaling.DefaultConcurrency))}
	switch metric := cmp.Or(p.ScaleMetric, text("metric"), "concurrency"); {
	case cmp.Or(text("class"), "kpa.autoscaling.knative.dev") != "kpa.autoscaling.knative.dev":
		a.Kind, a.Min = HPA, max(1, a.Min)
		a.cannotRead(s.Document, "metadata.annotations", fmt.Sprintf("the metrics of the class %.60s", text("class")))
		return
	case metric == "rps":
		target = scaling.Target{Metric: scaling.Rate, Value: scaling.DefaultRPS}
	case metric != "concurrency":
		a.cannotRead(s.Document, "spec.predictor", fmt.Sprintf("%.60s", metric))
		return
	}
	if target.Value = number("target", 0.01, most, target.Value); p.ScaleTarget != nil {
		if target.Value = float64(*p.ScaleTarget); target.Value < 1 {
			s.fail("spec.predictor.scaleTarget", "must be 1 or more")
		}
	}
	if target.Metric == scaling.Concurrency && p.ContainerConcurrency > 0 {
		target.Value = min(target.Value, float64(p.ContainerConcurrency))
	}
	target.Value *= number("target-utilization-percentage", 1, 100, 100*scaling.DefaultUtilization) / 100
	a.Triggers = []Trigger{{Target: target}}
}
