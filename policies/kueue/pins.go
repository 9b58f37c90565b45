package kueue

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// pinned returns a copy of an installation in which every cohort has an object, and fair sharing has nothing left to chance.
func pinned(config *Config) Config {
	c := *config
	fair := c.Settings.FairSharing != nil
	cohorts := map[kueueapi.CohortReference]*kueueapi.Cohort{}
	mention := func(name kueueapi.CohortReference) {
		if name != "" && cohorts[name] == nil {
			cohorts[name] = new(kueueapi.Cohort)
			cohorts[name].Name = string(name)
		}
	}
	for _, cohort := range config.Cohorts {
		cohorts[kueueapi.CohortReference(cohort.Name)] = cohort.DeepCopy()
		mention(cohort.Spec.ParentName)
	}
	c.Queues = nil
	for _, queue := range config.Queues {
		queue = queue.DeepCopy()
		if fair && queue.Spec.CohortName == "" {
			// Upstream's search for victims panics on a queue with no cohort when it finds too few. One of its own changes nothing else.
			queue.Spec.CohortName = kueueapi.CohortReference("only/" + queue.Name)
		}
		mention(queue.Spec.CohortName)
		c.Queues = append(c.Queues, queue)
	}
	c.Cohorts = slices.SortedFunc(maps.Values(cohorts), func(a, b *kueueapi.Cohort) int { return cmp.Compare(a.Name, b.Name) })
	if fair {
		separateShares(&c)
	}
	return c
}

// separateShares makes sibling cohorts' weights differ by parts in a billion, since upstream
// chooses among those of equal share in map order. Beside them, zero becomes a weight too small to tell from it.
func separateShares(c *Config) {
	const step, nearZero = 1e-9, 1e-30
	children := map[kueueapi.CohortReference][]*kueueapi.Cohort{}
	for _, cohort := range c.Cohorts {
		if parent := cohort.Spec.ParentName; parent != "" {
			children[parent] = append(children[parent], cohort)
		}
	}
	for _, siblings := range children {
		for i, cohort := range siblings {
			if weight := Weight(cohort.Spec.FairSharing); len(siblings) > 1 && (i > 0 || weight == 0) {
				cohort.Spec.FairSharing = weighing(max(weight, nearZero) * (1 + step*float64(i)))
			}
		}
	}
	for _, queue := range c.Queues {
		if len(children[queue.Spec.CohortName]) > 1 && Weight(queue.Spec.FairSharing) == 0 {
			queue.Spec.FairSharing = weighing(nearZero)
		}
	}
}

// Weight returns the fair-sharing weight of a queue or cohort.
func Weight(sharing *kueueapi.FairSharing) float64 {
	if sharing == nil || sharing.Weight == nil {
		return 1
	}
	own := sharing.Weight.DeepCopy() // The conversion writes to its receiver.
	return own.AsFloat64Slow()
}

func weighing(weight float64) *kueueapi.FairSharing {
	const digits = 14
	scale := int(math.Floor(math.Log10(weight))) - digits
	return &kueueapi.FairSharing{Weight: resource.NewScaledQuantity(int64(math.Round(weight/math.Pow10(scale))), resource.Scale(scale))}
}
