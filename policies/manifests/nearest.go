package manifests

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/sim"
)

// Unmatched returns "" if some node passes the template's node selector and required node affinity.
// Otherwise it says what no node has and what is nearest, as in "no node has the label tier=trian (nearest: tier=train)".
func (t *Template) Unmatched(fleet *sim.Fleet) string {
	if t.reaches(fleet) {
		return ""
	}
	r, found := t.lacking(fleet)
	if !found {
		return "no node meets all that it asks for"
	}
	reason := "no node has the label " + strings.TrimSuffix(r.Key+"="+english.WordSeries(r.Values, "or"), "=")
	if nearest := nearestLabel(fleet, r); nearest != "" {
		reason += fmt.Sprintf(" (nearest: %s)", nearest)
	}
	return reason
}

// NearestLabel returns the fleet's label, as key=value, that is nearest to one which the template asks for and no node has, or "".
func (t *Template) NearestLabel(fleet *sim.Fleet) string {
	if r, found := t.lacking(fleet); found {
		return nearestLabel(fleet, r)
	}
	return ""
}

// lacking returns the first label that the template asks for and no node has.
func (t *Template) lacking(fleet *sim.Fleet) (corev1.NodeSelectorRequirement, bool) {
	var wanted []corev1.NodeSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(t.Spec.NodeSelector)) {
		wanted = append(wanted, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{t.Spec.NodeSelector[key]}})
	}
	for _, term := range t.RequiredTerms() {
		wanted = append(wanted, term.MatchExpressions...)
	}
	for _, r := range wanted {
		if (r.Operator == corev1.NodeSelectorOpIn || r.Operator == corev1.NodeSelectorOpExists) && !new(Template).Requiring(r).reaches(fleet) {
			return r, true
		}
	}
	return corev1.NodeSelectorRequirement{}, false
}

func (t *Template) reaches(fleet *sim.Fleet) bool {
	reach := t.Reach()
	for i := range fleet.Pools {
		if some, _ := reach(&fleet.Pools[i]); some {
			return true
		}
	}
	return false
}

// nearestLabel returns the nearest value of the nearest key or, failing such a key, a label that has the value.
func nearestLabel(fleet *sim.Fleet, wanted corev1.NodeSelectorRequirement) string {
	values := map[string][]string{}
	for i := range fleet.Pools {
		pool := &fleet.Pools[i]
		for number := range min(pool.MostNodes(), max(1, len(pool.NodeLabels))) {
			for key, value := range NodeLabels(pool, number) {
				values[key] = append(values[key], value)
			}
		}
	}
	keys, value := slices.Sorted(maps.Keys(values)), ""
	if len(wanted.Values) > 0 {
		value = wanted.Values[0]
	}
	key := wanted.Key
	if values[key] == nil {
		key = problem.Nearest(key, keys)
	}
	if key != wanted.Key && !slices.Contains(values[key], value) {
		if i := slices.IndexFunc(keys, func(other string) bool { return slices.Contains(values[other], value) }); i >= 0 && value != "true" {
			key = keys[i]
		}
	}
	if key == "" {
		return ""
	}
	if nearest := problem.Nearest(value, values[key]); nearest != "" {
		return key + "=" + nearest
	}
	return key + "=" + values[key][0]
}
