package scenarios

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

var taintEffects = []string{string(corev1.TaintEffectNoSchedule), string(corev1.TaintEffectPreferNoSchedule), string(corev1.TaintEffectNoExecute)}

// taint is written as kubectl takes it: key=value:Effect or key:Effect.
type taint sim.Taint

func (t *taint) UnmarshalText(text []byte) error {
	label, effect, found := strings.Cut(string(text), ":")
	if !found {
		return fmt.Errorf("%q is not a taint such as dedicated=research:NoSchedule", text)
	}
	if !slices.Contains(taintEffects, effect) {
		return problem.Newf("%s", problem.Unknown("effect", effect, taintEffects))
	}
	key, value, _ := strings.Cut(label, "=")
	if err := checkLabel(key, value); err != nil {
		return err
	}
	*t = taint{key, value, effect}
	return nil
}

func (t taint) String() string { return strings.TrimSuffix(t.Key+"="+t.Value, "=") + ":" + t.Effect }

// quantity is an amount of an extended resource.
type quantity int64

func (q *quantity) UnmarshalText(text []byte) error {
	amount, err := units.ParseBytes(string(text))
	if number, plain := strconv.ParseFloat(string(text), 64); err != nil || plain == nil && number != math.Trunc(number) {
		return fmt.Errorf("%q is not a whole amount such as 4 or 2Gi", text)
	}
	*q = quantity(amount)
	return nil
}

// checkLabel holds a key and value to Kubernetes' rules.
func checkLabel(key, value string) error {
	const rule = "up to 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end"
	if len(content.IsLabelKey(key)) > 0 {
		return fmt.Errorf("%q is not a Kubernetes key: an optional domain and slash, then %s", key, rule)
	}
	if len(content.IsLabelValue(value)) > 0 {
		return fmt.Errorf("%q is not a Kubernetes label value: %s", value, rule)
	}
	return nil
}

func (l *loader) checkLabels(path string, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if err := checkLabel(key, labels[key]); err != nil {
			l.Addf(path+"."+key, "%v", err)
		}
	}
}

func (l *loader) checkTaints(path string, taints []taint) {
	seen := map[taint]bool{}
	for i, t := range taints {
		if t.Value = ""; seen[t] {
			l.Addf(fmt.Sprint(path, ".", i), "repeats the key and effect of an earlier taint, which Kubernetes refuses")
		}
		seen[t] = true
	}
}

// checkDomains reports and drops the domains that could not be labels.
func (l *loader) checkDomains(path string, entry *fleetEntry) {
	if len(entry.Domains) > maxDomains {
		l.Addf(path, "is over the limit of %d labels", maxDomains)
		entry.Domains = nil
	}
	for _, label := range slices.Sorted(maps.Keys(entry.Domains)) {
		_, fixed := entry.Labels[label]
		switch err := checkLabel(label, ""); {
		case err != nil:
			l.Addf(path+"."+label, "%v", err)
		case label == corev1.LabelHostname:
			l.Addf(path+"."+label, "is already each node's own name; remove it")
		case fixed:
			l.Addf(path+"."+label, "is also under labels, which gives all the pool's nodes one value; keep one")
		case entry.Domains[label] < 1:
			l.Addf(path+"."+label, "needs the number of nodes in each domain, from 1")
		default:
			continue
		}
		delete(entry.Domains, label)
	}
}

// checkNodeLabels reports the pools whose names make labels that Kubernetes could not select by.
func (l *loader) checkNodeLabels(pools []pool) {
	for i := range pools {
		p := &pools[i]
		// Of numbered nodes, the last has the longest labels.
		for number := max(p.MostNodes()-max(len(p.NodeNames), 1), 0); number < p.MostNodes(); number++ {
			labels := manifests.NodeLabels(&p.Pool, number)
			for _, key := range append(slices.Sorted(maps.Keys(p.entry.Domains)), corev1.LabelHostname) {
				if err := checkLabel(key, labels[key]); err != nil {
					l.once(p.path, "gives a node the label %s, and %v; change the name that it comes from", key, err)
				}
			}
		}
	}
}

func (l *loader) checkResourceName(path, name string) {
	if !strings.Contains(name, "/") || len(content.IsLabelKey(name)) > 0 {
		l.Addf(path, "%q is not the name of an extended resource, such as vpc.amazonaws.com/efa", name)
	}
}
