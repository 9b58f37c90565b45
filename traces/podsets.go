package traces

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/models/units"
)

const maxPodSets = 32

// PodSet is some equal pods of a job. Amounts are those of one.
type PodSet struct {
	Count     int32
	GPUs, CPU units.Milli
	Memory    units.Bytes
	Extended  map[string]int64
}

// SetPods gives r the totals of some pods, largest first. It has PodSets only if they differ.
func (r *Request) SetPods(sets ...PodSet) {
	sets = slices.DeleteFunc(slices.Clone(sets), func(set PodSet) bool { return set.Count == 0 })
	slices.SortStableFunc(sets, comparePods)
	r.PodSets = nil
	for _, set := range sets {
		if last := len(r.PodSets) - 1; last >= 0 && comparePods(r.PodSets[last], set) == 0 {
			r.PodSets[last].Count += set.Count
		} else {
			r.PodSets = append(r.PodSets, set)
		}
	}
	sum := sumPods(r.PodSets)
	r.GPUs, r.CPU, r.Memory, r.Extended, r.Pods = sum.GPUs, sum.CPU, sum.Memory, sum.Extended, 0
	if len(r.PodSets) < 2 {
		r.Pods, r.PodSets = sum.Count, nil
	}
}

func comparePods(a, b PodSet) int {
	if order := cmp.Or(cmp.Compare(b.GPUs, a.GPUs), cmp.Compare(b.CPU, a.CPU), cmp.Compare(b.Memory, a.Memory)); order != 0 || maps.Equal(a.Extended, b.Extended) {
		return order
	}
	return strings.Compare(fmt.Sprint(b.Extended), fmt.Sprint(a.Extended))
}

// sumPods stops each amount short of overflowing, far past the limits on a request.
func sumPods(sets []PodSet) (sum PodSet) {
	add := func(total, each int64, count int32) int64 {
		const most = 1 << 61
		return min(total+min(each, most/int64(max(count, 1)))*int64(count), most)
	}
	for _, set := range sets {
		sum.Count = int32(min(int64(sum.Count)+int64(set.Count), maxPods+1))
		sum.GPUs = units.Milli(add(int64(sum.GPUs), int64(set.GPUs), set.Count))
		sum.CPU = units.Milli(add(int64(sum.CPU), int64(set.CPU), set.Count))
		sum.Memory = units.Bytes(add(int64(sum.Memory), int64(set.Memory), set.Count))
		for name, amount := range set.Extended {
			if sum.Extended == nil {
				sum.Extended = map[string]int64{}
			}
			sum.Extended[name] = add(sum.Extended[name], amount, set.Count)
		}
	}
	return sum
}

// Only returns the request of one of r's PodSets.
func (r *Request) Only(set PodSet) *Request {
	only := *r
	if only.SetPods(set); set.GPUs == 0 {
		only.MIG = ""
	}
	return &only
}

func (r *Request) checkPodSets(problems *problem.List) {
	if len(r.PodSets) == 0 {
		return
	}
	sum := sumPods(r.PodSets)
	switch {
	case r.Pods != 0:
		problems.Addf("pods", "pod_sets already counts the pods; leave this empty")
	case len(r.PodSets) > maxPodSets:
		problems.Addf("pod_sets", "the job has %d sizes of pod; the limit is %d", len(r.PodSets), maxPodSets)
	case sum.Count > maxPods:
		problems.Addf("pod_sets", "the job is over the limit of %d pods", maxPods)
	case !reflect.DeepEqual(sum, PodSet{sum.Count, r.GPUs, r.CPU, r.Memory, r.Extended}):
		sum.Count = 1
		problems.Addf("pod_sets", "the pods add up to %s, which must be the job's totals", strings.TrimPrefix(spellPodSets([]PodSet{sum}), "1x"))
	case slices.ContainsFunc(r.PodSets, func(set PodSet) bool { return set.GPUs%units.Whole != 0 }):
		problems.Addf("pod_sets", "pods of different sizes take whole GPUs, or with mig whole instances")
	}
}

// spellPodSets writes sets as in "4x(gpus=8,cpu=96) 1x(cpu=2)".
func spellPodSets(sets []PodSet) string {
	var words []string
	for _, set := range sets {
		var amounts []string
		for _, pair := range [...][2]string{{"gpus", set.GPUs.String()}, {"cpu", set.CPU.String()}, {"memory", set.Memory.String()}} {
			if pair[1] != "0" {
				amounts = append(amounts, pair[0]+"="+pair[1])
			}
		}
		for _, name := range slices.Sorted(maps.Keys(set.Extended)) {
			amounts = append(amounts, name+"="+strconv.FormatInt(set.Extended[name], 10))
		}
		words = append(words, fmt.Sprintf("%dx(%s)", set.Count, strings.Join(amounts, ",")))
	}
	return strings.Join(words, " ")
}

var podSetText = regexp.MustCompile(`^\s*(\d+)\s*x\s*\(([^()]*)\)\s*`)

func parsePodSets(text string) (sets []PodSet, err error) {
	for rest := text; rest != ""; {
		parts := podSetText.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf("%.100q is not a list of pods such as 4x(gpus=8,cpu=96) 1x(cpu=2)", text)
		}
		var set PodSet
		if set.Count, err = parsePods(parts[1]); err != nil {
			return nil, err
		}
		for pair := range strings.FieldsFuncSeq(parts[2], func(r rune) bool { return r == ',' }) {
			name, amount, _ := strings.Cut(pair, "=")
			if err := set.take(strings.TrimSpace(name), strings.TrimSpace(amount)); err != nil {
				return nil, err
			}
		}
		sets, rest = append(sets, set), rest[len(parts[0]):]
	}
	slices.SortStableFunc(sets, comparePods)
	return sets, nil
}

func (s *PodSet) take(name, amount string) (err error) {
	switch {
	case name == "gpus":
		s.GPUs, err = parseGPUs(amount)
	case name == "cpu":
		s.CPU, err = parseMilli(amount)
	case name == "memory":
		s.Memory, err = units.ParseBytes(amount)
	case !isExtendedResource(name):
		err = fmt.Errorf("%.100q is not gpus, cpu, memory or an extended resource", name)
	default:
		var count int64
		if count, err = parseExtended(amount); count > 0 {
			if s.Extended == nil {
				s.Extended = map[string]int64{}
			}
			s.Extended[name] = count
		}
	}
	return err
}
