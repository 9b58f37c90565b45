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
	fitTerms, balanceTerms []term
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
	made := scorer{s, terms(s.Resources), terms(s.Balanced)}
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
func (k *Kind) score(node *Node) (score int64) {
	if k.Fit != 0 {
		score += k.Fit * k.fitScore(node)
	}
	if k.Balance != 0 && k.balanceTerms != nil {
		score += k.Balance * k.balanceScore(node)
	}
	return score
}

func (k *Kind) fitScore(node *Node) int64 {
	var sum, weights int64
	for _, t := range k.fitTerms {
		capacity, left := t.of(&node.pool.allocatable), t.of(&node.free)-t.of(&k.request)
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
		if left = max(0, left); k.Strategy == LeastAllocated {
			score = left * topScore / capacity
		} else {
			score = (capacity - left) * topScore / capacity
		}
		if k.Strategy == Ratio {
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
	case k.Strategy == Ratio:
		return (2*sum + weights) / (2 * weights)
	}
	return sum / weights
}

// balanceScore falls with the standard deviation of the shares in use. Its arithmetic must round as upstream's does.
func (k *Kind) balanceScore(node *Node) int64 {
	shares := make([]float64, 0, 4)
	for _, t := range k.balanceTerms {
		if capacity := t.of(&node.pool.allocatable); capacity != 0 {
			shares = append(shares, float64(capacity-t.of(&node.free)+t.of(&k.request))/float64(capacity))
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
