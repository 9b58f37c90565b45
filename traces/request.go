package traces

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
)

// Limits on a trace.
const (
	maxJobs      = 100_000_000
	maxPods      = 100_000
	maxGPUs      = 1_000_000 * units.Whole
	maxCPU       = 100_000_000 * units.Whole
	maxMemory    = 1 << 56
	maxExtended  = 1 << 50
	maxNameBytes = 512
)

// Request is what a job asks for. Amounts are totals over its pods.
type Request struct {
	GPUs, CPU units.Milli
	Memory    units.Bytes
	// Pods is 0 if not given.
	Pods int32
	// GPUTypes are the types that it accepts. None means any.
	GPUTypes []string
	// RecordedOn is the GPU that its duration was measured on.
	RecordedOn string
	// Class names an entry of a scenario's classes.
	Class string
	// MIG is a profile, of which GPUs then counts instances.
	MIG string
	// Extended holds its other resources by name, such as vpc.amazonaws.com/efa.
	Extended map[string]int64
	// NodeSelector is a Kubernetes label selector.
	NodeSelector string
	// Tolerations are each key[=value][:effect].
	Tolerations []string
	// PodSets, if any, say how pods of different sizes share the totals, largest first. Pods is then 0.
	PodSets []PodSet
	// PodTemplate is a word by which a scenario's templates and classes can pick it.
	PodTemplate string
	// Unfinished says that its duration is a lower bound, and Busy how hard its GPUs really worked.
	Unfinished bool
	Busy       Busy
	// Underway says that it was already running when the trace begins.
	Underway bool
}

// appendKey appends bytes that are equal only for equal requests.
func (r *Request) appendKey(key []byte) []byte {
	for _, n := range [...]int{int(r.Pods), len(r.GPUTypes), len(r.Tolerations)} {
		key = binary.AppendVarint(key, int64(n))
	}
	for _, amount := range [...]int64{int64(r.GPUs), int64(r.CPU), int64(r.Memory)} {
		key = binary.AppendVarint(key, amount)
	}
	for _, list := range [...][]string{{r.RecordedOn, r.Class, r.MIG, r.NodeSelector}, r.GPUTypes, r.Tolerations} {
		for _, text := range list {
			key = appendSized(key, text)
		}
	}
	key = strconv.AppendBool(append(appendSized(appendSized(key, spellPodSets(r.PodSets)), r.PodTemplate), byte(r.Busy)), r.Unfinished)
	key = strconv.AppendBool(key, r.Underway)
	if len(r.Extended) > 0 {
		for _, name := range slices.Sorted(maps.Keys(r.Extended)) {
			key = binary.AppendVarint(appendSized(key, name), r.Extended[name])
		}
	}
	return key
}

func appendSized(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

// check returns what is wrong with r, by column.
func (r *Request) check() problem.List {
	var problems problem.List
	pods := units.Milli(max(r.Pods, 1))
	switch each := r.GPUs / pods; {
	case r.GPUs > maxGPUs:
		problems.Addf("gpus", "%s is over the limit of %s for a job", r.GPUs, maxGPUs)
	case r.MIG != "" && (r.GPUs == 0 || r.GPUs%(pods*units.Whole) != 0):
		problems.Addf("gpus", "with mig, gpus counts instances, so each pod needs a whole number above 0; got %s for %d", r.GPUs, pods)
	case r.GPUs%pods == 0 && (each < units.Whole || each%units.Whole == 0):
	case pods == 1:
		problems.Addf("gpus", "%s is neither whole GPUs nor a fraction of one", r.GPUs)
	default:
		problems.Addf("gpus", "%s over %d pods gives each neither whole GPUs nor an exact fraction of one; gpus is the job's total", r.GPUs, pods)
	}
	if r.CPU > maxCPU {
		problems.Addf("cpu", "%s is over the limit of %s", r.CPU, maxCPU)
	}
	if r.Memory > maxMemory {
		problems.Addf("memory", "%s is over the limit of %s", r.Memory, units.Bytes(maxMemory))
	}
	if r.Pods > maxPods {
		problems.Addf("pods", "%v", checkPods(int64(r.Pods)))
	}
	if len(r.Extended) > 0 {
		for _, name := range slices.Sorted(maps.Keys(r.Extended)) {
			if r.Extended[name] > maxExtended {
				problems.Addf(name, "%d is over the limit of %d", r.Extended[name], int64(maxExtended))
			}
		}
	}
	r.checkPodSets(&problems)
	if r.NodeSelector != "" {
		if _, err := labels.Parse(r.NodeSelector); err != nil {
			problems.Addf("node_selector", "%q is not a label selector such as tier=training,zone in (a,b): %v", r.NodeSelector, err)
		}
	}
	for _, toleration := range r.Tolerations {
		if err := checkToleration(toleration); err != nil {
			problems.Addf("tolerations", "%v", err)
		}
	}
	return problems
}

func checkPods(pods int64) error {
	if pods < 1 || pods > maxPods {
		return fmt.Errorf("%d is not from 1 to the limit of %d; leave it out to have the job cut into nodes", pods, maxPods)
	}
	return nil
}

func checkToleration(text string) error {
	pair, effect, hasEffect := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	if len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0 {
		return fmt.Errorf("%q is not key[=value][:effect], as in dedicated=research:NoSchedule", text)
	}
	if effects := []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}; hasEffect && !slices.Contains(effects, effect) {
		return errors.New(problem.Unknown("effect", effect, effects))
	}
	return nil
}

func isExtendedResource(name string) bool {
	return strings.Contains(name, "/") && len(validation.IsQualifiedName(name)) == 0
}
