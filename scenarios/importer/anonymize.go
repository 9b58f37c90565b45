package importer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rackcast/rackcast/traces"
)

// anonymizer gives each name one stand-in, wherever it stands. Stand-ins are numbered, so nothing of a name is in them.
type anonymizer struct {
	names  map[string]string
	counts map[string]int
}

func newAnonymizer() *anonymizer {
	return &anonymizer{counts: map[string]int{}, names: map[string]string{"": "", "default": "default", unmanagedQueue: unmanagedQueue, "true": "true", "false": "false"}}
}

func (a *anonymizer) name(role, name string) string {
	standIn, known := a.names[name]
	if !known {
		a.counts[role]++
		standIn = role + "-" + strconv.Itoa(a.counts[role])
		a.names[name] = standIn
	}
	return standIn
}

// publicKey matches the keys that Kubernetes, its add-ons and makers of hardware define. Under node-role and the like, users choose the rest.
var publicKey = regexp.MustCompile(`^(kubernetes\.io/(os|arch|hostname|metadata\.name)|topology\.kubernetes\.io/(zone|region)|node\.kubernetes\.io/instance-type|` +
	`node-role\.kubernetes\.io/(control-plane|master)|nvidia\.com/(gpu|mig)[\w.-]*|amd\.com/gpu|habana\.ai/gaudi|google\.com/tpu|aws\.amazon\.com/neuron|` +
	`vpc\.amazonaws\.com/efa|(kueue\.x-k8s\.io|scheduling\.volcano\.sh|rackcast)/[\w.-]+)$`)

// wellKnown reports whether an API group is one of Kubernetes' own or of a scheduler's, and so tells nothing of its users.
func wellKnown(group string) bool {
	return slices.ContainsFunc([]string{".k8s.io", ".x-k8s.io", ".volcano.sh", ".karpenter.sh", ".kubeflow.org", ".ray.io", ".apps", ".batch", ".policy"}, func(domain string) bool {
		return group == "" || strings.HasSuffix("."+group, domain)
	})
}

func (a *anonymizer) key(key string) string {
	if publicKey.MatchString(key) || hardwareLabel.MatchString(key) {
		return key
	}
	return a.name("key", key)
}

// value keeps what a label says of hardware, and numbers, which selectors may compare.
func (a *anonymizer) value(key, value string) string {
	if number, err := strconv.Atoi(value); err == nil && number < 1e6 || hardwareLabel.MatchString(key) || key == corev1.LabelOSStable || key == corev1.LabelArchStable {
		return value
	}
	return a.name("value", value)
}

func (a *anonymizer) resource(name string) string {
	prefix, rest := "", name
	for _, scope := range [...]string{"requests.", "limits."} {
		if after, found := strings.CutPrefix(name, scope); found {
			prefix, rest = scope, after
		}
	}
	if !strings.Contains(rest, "/") || publicKey.MatchString(rest) || name == "count/pods" || name == "count/jobs.batch" {
		return name
	}
	return prefix + "example.com/" + a.name("resource", rest)
}

func renamed[K ~string, V any](given map[K]V, rename func(key string, value V) (string, V)) map[K]V {
	if given == nil {
		return nil
	}
	made := make(map[K]V, len(given))
	for _, key := range slices.Sorted(maps.Keys(given)) {
		name, value := rename(string(key), given[key])
		made[K(name)] = value
	}
	return made
}

func (a *anonymizer) site(s *site) {
	jobs := 0
	for r := range s.eachRecord {
		jobs++
		r.ID, r.Team, r.Queue, r.User = "job-"+strconv.Itoa(jobs), a.name("team", r.Team), a.name("queue", r.Queue), a.name("user", r.User)
	}
	for request := range s.eachRequest {
		a.request(request)
	}
	for i, node := range s.nodes {
		node.Name = fmt.Sprint("node-", i+1)
		node.Labels = renamed(node.Labels, func(key, value string) (string, string) { return a.key(key), a.value(key, value) })
		node.Status.Allocatable = renamed(node.Status.Allocatable, withKey[resource.Quantity](a.resource))
		for i, taint := range node.Spec.Taints {
			node.Spec.Taints[i].Key, node.Spec.Taints[i].Value = a.key(taint.Key), a.value(taint.Key, taint.Value)
		}
	}
	s.selected, s.levels = renamed(s.selected, withKey[bool](a.key)), renamed(s.levels, withKey[bool](a.key))
	s.manifests = slices.DeleteFunc(s.manifests, func(o object) bool {
		if kindOf(o) == kubeSettings {
			s.assume("The KubeSchedulerConfiguration is left out, since its plugins' arguments may hold names.")
		}
		return kindOf(o) == kubeSettings
	})
	for _, o := range s.manifests {
		switch kindOf(o) {
		case kueueSettings:
			a.walk("resources", o["resources"])
		case volcanoSettings:
			a.volcanoArguments(o)
		default:
			a.walk("", o)
		}
	}
	for _, t := range s.templates {
		a.walk("", t.Metadata)
		a.walk("", t.Spec)
	}
	s.policy.Checks = renamed(s.policy.Checks, withKey[string](func(name string) string { return a.name("name", name) }))
	if s.slurm != nil {
		for _, p := range s.slurm.Partitions {
			p.Name = a.name("queue", p.Name)
		}
		for _, account := range s.slurm.Accounts {
			account.Name, account.Parent = a.name("team", account.Name), a.name("team", account.Parent)
		}
	}
	s.assume("Names are replaced by numbered stand-ins. Hardware, sizes and times are as they were.")
}

func withKey[V any](rename func(string) string) func(string, V) (string, V) {
	return func(key string, value V) (string, V) { return rename(key), value }
}

func (a *anonymizer) request(r *traces.Request) {
	r.Extended = renamed(r.Extended, withKey[int64](a.resource))
	for i := range r.PodSets {
		r.PodSets[i].Extended = renamed(r.PodSets[i].Extended, withKey[int64](a.resource))
	}
	for i, text := range r.Tolerations {
		pair, effect, _ := strings.Cut(text, ":")
		key, value, hasValue := strings.Cut(pair, "=")
		if pair = a.key(key); hasValue {
			pair += "=" + a.value(key, value)
		}
		r.Tolerations[i] = strings.TrimSuffix(pair+":"+effect, ":")
	}
	// The selector was written here, and its stand-ins are valid.
	required, _ := labels.ParseToRequirements(r.NodeSelector)
	var parts []string
	for _, each := range required {
		values := each.ValuesUnsorted()
		for i, value := range values {
			values[i] = a.value(each.Key(), value)
		}
		made, _ := labels.NewRequirement(a.key(each.Key()), each.Operator(), values)
		parts = append(parts, made.String())
	}
	r.NodeSelector = strings.Join(parts, ",")
}

// The fields of manifests by what they hold. Text in any other is a name.
var (
	plainFields = strings.Fields(`apiVersion kind operator effect nominalQuota borrowingLimit lendingLimit weight queueingStrategy stopPolicy preemptionPolicy
		reclaimWithinCohort withinClusterQueue policy whenCanBorrow whenCanPreempt preference admissionMode scopes scopeName strategy dequeueStrategy`)
	labelFields    = strings.Fields("labels nodeLabels matchLabels annotations")
	resourceFields = strings.Fields("hard capability deserved resource outputs")
)

// walk replaces the names in the value of a field, in place where it can, and returns it.
func (a *anonymizer) walk(field string, value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = a.walk(field, value[i])
		}
	case object:
		key := textAt(value, "key")
		made := renamed(value, func(name string, inner any) (string, any) {
			text, isText := inner.(string)
			switch values, isList := inner.([]any); {
			case slices.Contains(labelFields, field) && strings.HasSuffix(name, "-topology") && publicKey.MatchString(name):
				return name, a.key(text)
			case slices.Contains(labelFields, field):
				return a.key(name), a.value(name, text)
			case slices.Contains(resourceFields, field):
				return a.resource(name), inner
			case isText && field == "resources" && name == "name":
				return name, a.resource(text)
			case isText && key != "" && name == "value":
				return name, a.value(key, text)
			case isList && key != "" && name == "values":
				for i := range values {
					values[i] = a.value(key, fmt.Sprint(values[i]))
				}
				return name, values
			}
			return name, a.walk(name, inner)
		})
		clear(value)
		maps.Copy(value, made)
	case string:
		switch {
		case slices.Contains(plainFields, field) || value == "root" && (field == "parent" || field == "name"):
		case field == "key" || field == "nodeLabel":
			return a.key(value)
		case field == "coveredResources" || field == "input" || field == "excludeResourcePrefixes":
			return a.resource(value)
		case field == "controllerName" && strings.HasPrefix(value, kueueGroup+"/"):
		case field == "controllerName":
			return "example.com/" + a.name("name", value)
		default:
			return a.name("name", value)
		}
	}
	return value
}

// domainName matches a resource or label with a domain, as plugins' arguments have them in keys and in lists.
var domainName = regexp.MustCompile(`[\w-]+(\.[\w-]+)*/[\w.-]+`)

func (a *anonymizer) volcanoArguments(value any) any {
	replace := func(text string) string {
		prefix := ""
		if rest, found := strings.CutPrefix(text, "binpack.resources."); found {
			prefix, text = "binpack.resources.", rest
		}
		return prefix + domainName.ReplaceAllStringFunc(text, a.resource)
	}
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = a.volcanoArguments(value[i])
		}
	case object:
		made := renamed(value, func(key string, inner any) (string, any) { return replace(key), a.volcanoArguments(inner) })
		clear(value)
		maps.Copy(value, made)
	case string:
		return replace(value)
	}
	return value
}
