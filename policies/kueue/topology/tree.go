// Package topology is the fast model of Kueue's topology-aware scheduling:
// a flavor's nodes as a tree of domains, and the choice of domains for a set of pods.
package topology

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// Tree is the domains of one flavor. It never changes.
type Tree struct {
	// Levels are node labels, the widest first.
	Levels []string
	// Leaves are the narrowest domains, in the order of their label values, which breaks every tie.
	Leaves []Leaf
	// domains has the leaves under their own numbers, and then each wider level.
	domains []domain
	byLevel []span
	leafOf  map[sim.NodeID]int32
	named   map[string]int32
}

// Leaf is a narrowest domain.
type Leaf struct {
	Values []string // By level.
	Nodes  []sim.NodeID
}

type domain struct {
	parent   int32
	children span
}

// span is a run of domain numbers.
type span struct{ first, end int32 }

const noDomain = -1

// NewTree returns the tree of the nodes that have a flavor's labels and a label for every level.
func NewTree(fleet *sim.Fleet, flavorLabels map[string]string, levels []string) *Tree {
	t := &Tree{Levels: levels, leafOf: map[sim.NodeID]int32{}, named: map[string]int32{}, byLevel: make([]span, len(levels))}
	t.findLeaves(fleet, labels.SelectorFromValidatedSet(flavorLabels))
	values := make([][]string, len(t.Leaves))
	for i, leaf := range t.Leaves {
		t.domains, values[i] = append(t.domains, domain{parent: noDomain}), leaf.Values
		t.named[t.nameOf(leaf.Values)] = int32(i)
		for _, node := range leaf.Nodes {
			t.leafOf[node] = int32(i)
		}
	}
	t.byLevel[len(levels)-1] = span{0, int32(len(t.Leaves))}
	for level := len(levels) - 2; level >= 0; level-- {
		below := t.byLevel[level+1]
		for child := below.first; child < below.end; child++ {
			if own := values[child][:level+1]; child == below.first || !slices.Equal(own, values[len(values)-1]) {
				t.domains, values = append(t.domains, domain{noDomain, span{child, child}}), append(values, own)
			}
			t.domains[child].parent = int32(len(t.domains) - 1)
			t.domains[len(t.domains)-1].children.end++
		}
		t.byLevel[level] = span{below.end, int32(len(t.domains))}
	}
	return t
}

func (t *Tree) findLeaves(fleet *sim.Fleet, selector labels.Selector) {
	known := map[string]int{}
	for id := range fleet.Pools {
		for number := range fleet.Pools[id].Nodes {
			has := manifests.NodeLabels(&fleet.Pools[id], number)
			var values []string
			for _, level := range t.Levels {
				if value, ok := has[level]; ok {
					values = append(values, value)
				}
			}
			if len(values) < len(t.Levels) || !selector.Matches(labels.Set(has)) {
				continue
			}
			key := strings.Join(values, ",")
			if _, ok := known[key]; !ok {
				known[key], t.Leaves = len(t.Leaves), append(t.Leaves, Leaf{Values: values})
			}
			leaf := &t.Leaves[known[key]]
			leaf.Nodes = append(leaf.Nodes, sim.NodeID{Pool: sim.PoolID(id), Number: int32(number)})
		}
	}
	slices.SortFunc(t.Leaves, func(a, b Leaf) int { return slices.Compare(a.Values, b.Values) })
}

// nameOf returns what tells a leaf from the others. For a node that is its hostname alone.
func (t *Tree) nameOf(values []string) string {
	if t.EndsInNodes() {
		return values[len(values)-1]
	}
	return strings.Join(values, ",")
}

// EndsInNodes reports whether the leaves are single nodes.
func (t *Tree) EndsInNodes() bool { return t.Levels[len(t.Levels)-1] == corev1.LabelHostname }

// LeafNamed returns the leaf that Kueue means by some label values.
func (t *Tree) LeafNamed(values []string) int32 { return t.named[t.nameOf(values)] }

// LeafOf returns the leaf of a node, if the node is in the tree.
func (t *Tree) LeafOf(node sim.NodeID) (int32, bool) {
	leaf, ok := t.leafOf[node]
	return leaf, ok
}
