package fit

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/sim"
)

const topScore = 100

// Scoring is how nodes are ranked. A weight of zero turns its part off.
type Scoring struct {
	// Fit weighs the mean, over Resources, of the Strategy's score.
	Fit       int64
	Strategy  Strategy
	Resources []Weighted
	// Curve is for the strategy Ratio. It maps the percentage in use to a score.
	Curve func(int64) int64
	// Balance weighs how evenly the Balanced resources are used.
	Balance  int64
	Balanced []Weighted
	// Taints weighs PreferNoSchedule taints, and Affinity preferred node affinity.
	Taints, Affinity int64
	// Fullness weighs MostAllocated over Resources, beside the Strategy.
	Fullness int64
	// Pack weighs the mean share in use of those of the Packed resources that a pod requests. Unlike
	// the others, that is no whole percentage, so it counts in Steps to a point. Scale the other weights to match.
	Pack, Steps int64
	Packed      []Weighted
}

// Strategy is how the use of one resource is scored.
type Strategy uint8

// The strategies.
const (
	LeastAllocated Strategy = iota
	MostAllocated
	Ratio
)

// Weighted is a resource by its Kubernetes name.
type Weighted struct {
	Name   string
	Weight int64
}

// scorer is a scoring with the resources that count for one kind.
type scorer struct {
	*Scoring
	fitTerms, balanceTerms, packTerms []term
}

type term struct {
	// resource is an index in the fleet's extended resources, or one of the constants below.
	resource int
	weight   int64
}

const (
	cpuTerm = -1 - iota
	memoryTerm
	gpuTerm
)

func (s *Scoring) scorer(fleet *sim.Fleet, kind *Kind, gpuResource string) scorer {
	terms := func(resources []Weighted) (terms []term) {
		for _, resource := range resources {
			t := term{slices.Index(fleet.Extended, resource.Name), resource.Weight}
			switch name := corev1.ResourceName(resource.Name); {
			case name == corev1.ResourceCPU:
				t.resource = cpuTerm
			case name == corev1.ResourceMemory:
				t.resource = memoryTerm
			case resource.Name == gpuResource && kind.request.gpus > 0:
				t.resource = gpuTerm
			case t.resource < 0 || name != corev1.ResourceEphemeralStorage && t.of(&kind.request) == 0:
				continue // An extended resource counts only for the pods that request it.
			}
			terms = append(terms, t)
		}
		return terms
	}
	made := scorer{s, terms(s.Resources), terms(s.Balanced), terms(s.Packed)}
	made.packTerms = slices.DeleteFunc(made.packTerms, func(t term) bool { return t.of(&kind.request) == 0 })
	if !slices.ContainsFunc(made.balanceTerms, func(t term) bool { return t.of(&kind.request) > 0 }) {
		made.balanceTerms = nil
	}
	return made
}

func (t term) of(room *Room) int64 {
	switch {
	case t.resource == cpuTerm:
		return room.cpu
	case t.resource == memoryTerm:
		return room.memory
	case t.resource == gpuTerm:
		return room.gpus
	case t.resource < len(room.extended):
		return room.extended[t.resource]
	}
	return 0
}

// score returns the part of a node's score that does not depend on the other nodes.
func (k *Kind) score(node *Node, idle, free *Room) (score int64) {
	if k.Fit != 0 {
		score += k.Fit * k.fitScore(node, free, k.Strategy)
	}
	if k.Fullness != 0 {
		score += k.Fullness * k.fitScore(node, free, MostAllocated)
	}
	if k.Pack != 0 {
		score += k.packScore(node, idle)
	}
	if k.Balance != 0 && k.balanceTerms != nil {
		score += k.Balance * k.balanceScore(node, free)
	}
	return score
}

func (k *Kind) fitScore(node *Node, free *Room, strategy Strategy) int64 {
	var sum, weights int64
	for _, t := range k.fitTerms {
		capacity, left := t.of(&node.pool.allocatable), t.of(free)-t.of(&k.request)
		if capacity == 0 {
			continue
		}
		switch t.resource {
		case cpuTerm:
			left -= node.padding.cpu + k.padding.cpu
		case memoryTerm:
			left -= node.padding.memory + k.padding.memory
		}
		var score int64
		if left = max(0, left); strategy == LeastAllocated {
			score = left * topScore / capacity
		} else {
			score = (capacity - left) * topScore / capacity
		}
		if strategy == Ratio {
			if score = k.Curve(score); score == 0 {
				continue
			}
		}
		sum += score * t.weight
		weights += t.weight
	}
	switch {
	case weights == 0:
		return 0
	case strategy == Ratio:
		return (2*sum + weights) / (2 * weights)
	}
	return sum / weights
}

// balanceScore falls with the standard deviation of the shares in use. Its arithmetic must round as upstream's does.
func (k *Kind) balanceScore(node *Node, free *Room) int64 {
	shares := make([]float64, 0, 4)
	for _, t := range k.balanceTerms {
		if capacity := t.of(&node.pool.allocatable); capacity != 0 {
			shares = append(shares, float64(min(capacity, capacity-t.of(free)+t.of(&k.request)))/float64(capacity))
		}
	}
	var deviation float64
	switch count := float64(len(shares)); {
	case count == 2:
		deviation = math.Abs(shares[0]-shares[1]) / 2
	case count > 2:
		var mean, squares float64
		for _, share := range shares {
			mean += share
		}
		mean /= count
		for _, share := range shares {
			squares += (share - mean) * (share - mean)
		}
		deviation = math.Sqrt(squares / count)
	}
	return int64((1 - deviation) * topScore)
}

// packScore is nothing if the pod overfills a resource that counts. Its arithmetic must round as upstream's does.
func (k *Kind) packScore(node *Node, idle *Room) int64 {
	var sum, weights float64
	for _, t := range k.packTerms {
		capacity, left := t.of(&node.pool.allocatable), t.of(idle)-t.of(&k.request)
		if left < 0 && t.weight != 0 {
			return 0
		}
		sum += float64(capacity-left) * float64(t.weight) / float64(capacity)
		weights += float64(t.weight)
	}
	if weights == 0 {
		return 0
	}
	return int64(math.Round(float64(sum/weights*float64(topScore*k.Pack)) * float64(k.Steps)))
}

// tasteScore returns the part of a score that is relative to the greatest taste among the nodes found.
func (s *Scoring) tasteScore(of, greatest taste) (score int64) {
	if greatest.taints > 0 {
		score -= s.Taints * (topScore * of.taints / greatest.taints)
	}
	if greatest.affinity > 0 {
		score += s.Affinity * (topScore * of.affinity / greatest.affinity)
	}
	return score
}
