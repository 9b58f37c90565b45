package workloads

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Kubeflow Pipelines 2 compiles a step to two tasks. NAME-driver is given its container as JSON, and makes a patch
// that NAME applies to a template which all steps share.
var (
	kubeflowDrivers = []string{"system-container-driver", "system-dag-driver"}
	// kubeflowShared names that template, and the DAG around it that skips a cached step.
	kubeflowShared = regexp.MustCompile(`^(retry-)?system-container-(executor|impl)$`)
	// kubeflowUnread finds the settings that bear on scheduling and are not read.
	kubeflowUnread = regexp.MustCompile(`"(nodeAffinity|nodeSelectorJson|tolerationJson|podResourceClaims|resourceClaims)":`)
)

// kubeflowStep has the fields of a step's container and of its Kubernetes settings.
type kubeflowStep struct {
	// Each amount has a newer field of text, and an older one of cores or gigabytes.
	Resources struct {
		ResourceCPULimit, ResourceCPURequest, ResourceMemoryLimit, ResourceMemoryRequest string
		CPULimit, CPURequest, MemoryLimit, MemoryRequest                                 json.Number
		Accelerator                                                                      struct {
			ResourceType, Type, ResourceCount string
			Count                             json.Number
		}
	}
	NodeSelector          struct{ Labels map[string]string }
	Tolerations           []corev1.Toleration
	PodMetadata           argoMetadata
	ActiveDeadlineSeconds json.Number
}

// kubeflowTemplates returns a template for each such step, by the path of its task. It must see the arguments, before they are ignored.
func (w *Workload) kubeflowTemplates(object *workflow) map[string]argoTemplate {
	for _, path := range w.Paths(argoTemplates, "name") {
		if kubeflowShared.MatchString(w.Text(path)) {
			w.Ignore(object, strings.TrimSuffix(path, ".name"), "podSpecPatch dag.tasks.*.when")
		}
	}
	templates := map[string]argoTemplate{}
	for _, dag := range w.Paths(argoTemplates, "dag") {
		tasks := w.named(dag + ".tasks")
		for _, task := range w.Paths(dag, "tasks.*") {
			driver := tasks[w.Text(task+".name")+"-driver"]
			if !kubeflowShared.MatchString(w.Text(task+".template")) || strings.HasSuffix(w.Text(task+".template"), "impl") {
				continue
			} else if driver == "" {
				w.fail(task, "is a step of Kubeflow Pipelines with no driver, so its requests are not known")
				continue
			}
			templates[task] = w.kubeflowTemplate(driver)
		}
	}
	return templates
}

// named returns the paths of a list's entries, by their names.
func (w *Workload) named(list string) map[string]string {
	paths := map[string]string{}
	for _, path := range w.Paths(list, "*") {
		paths[w.Text(path+".name")] = path
	}
	return paths
}

func (w *Workload) kubeflowTemplate(driver string) (t argoTemplate) {
	var step kubeflowStep
	arguments := w.named(driver + ".arguments.parameters")
	for _, name := range [...]string{"container", "kubernetes-config"} {
		if arguments[name] == "" && name != "container" {
			continue
		}
		text := w.Text(arguments[name] + ".value")
		if parameter, found := strings.CutPrefix(text, "{{workflow.parameters."); found {
			text = w.Text(w.named("spec.arguments.parameters")[strings.TrimSuffix(parameter, "}}")] + ".value")
		}
		if err := json.Unmarshal([]byte(text), &step); err != nil {
			w.fail(driver, "needs its argument %s as JSON, there or among the workflow's parameters", name)
		} else if field := kubeflowUnread.FindStringSubmatch(text); field != nil && name != "container" {
			w.fail(driver, "has %s in its Kubernetes settings, which is not read; give the step a fixed node selector and tolerations", field[1])
		}
	}
	r, limits, requests := &step.Resources, corev1.ResourceList{}, corev1.ResourceList{}
	set := func(list corev1.ResourceList, name corev1.ResourceName, text string, older json.Number, unit string) {
		if text == "" && older == "" {
			return
		}
		text = cmp.Or(text, string(older)+unit)
		amount, err := resource.ParseQuantity(text)
		if list[name] = amount; err != nil || strings.Contains(string(name), "{{") {
			w.fail(driver, "asks for %.80q of %.80s, which is no fixed amount; compile the pipeline with one", text, name)
		}
	}
	set(limits, corev1.ResourceCPU, r.ResourceCPULimit, r.CPULimit, "")
	set(requests, corev1.ResourceCPU, r.ResourceCPURequest, r.CPURequest, "")
	set(limits, corev1.ResourceMemory, r.ResourceMemoryLimit, r.MemoryLimit, "G")
	set(requests, corev1.ResourceMemory, r.ResourceMemoryRequest, r.MemoryRequest, "G")
	if gpu := cmp.Or(r.Accelerator.ResourceType, r.Accelerator.Type); gpu != "" {
		set(limits, corev1.ResourceName(gpu), r.Accelerator.ResourceCount, r.Accelerator.Count, "")
	}
	t.Container = &corev1.Container{Name: "main", Resources: corev1.ResourceRequirements{Limits: limits, Requests: requests}}
	t.NodeSelector, t.Tolerations, t.Metadata = step.NodeSelector.Labels, step.Tolerations, step.PodMetadata
	if seconds, err := step.ActiveDeadlineSeconds.Int64(); err == nil {
		t.ActiveDeadlineSeconds = &seconds
	}
	return t
}

// adopt points each task that has a template of its own at that.
func (object *workflow) adopt(own map[string]argoTemplate) {
	for i, template := range slices.Clone(object.Spec.Templates) {
		for j := 0; template.DAG != nil && j < len(template.DAG.Tasks); j++ {
			if t, found := own[fmt.Sprint("spec.templates.", i, ".dag.tasks.", j)]; found {
				t.Name = template.Name + "/" + template.DAG.Tasks[j].Name
				template.DAG.Tasks[j].Template, object.Spec.Templates = t.Name, append(object.Spec.Templates, t)
			}
		}
	}
}
