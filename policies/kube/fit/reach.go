package fit

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// Check is a test that a node can fail, or a set of them. A node is refused by the first that it fails.
type Check uint8

// The checks, in order.
const (
	Cordon Check = 1 << iota
	Taints
	Affinity
	Resources
)

// verdict is what never changes about a node for some pods.
type verdict struct {
	// passes has Resources if the node would hold such a pod with no other on it, daemons included.
	passes Check
	// allowed is whether the pod's shape lists the node's pool.
	allowed bool
	taste
}

// taste is a node's untolerated PreferNoSchedule taints, and the weights of the preferred affinities that it matches.
type taste struct{ taints, affinity int64 }

func (t *taste) raise(to taste) { *t = taste{max(t.taints, to.taints), max(t.affinity, to.affinity)} }

// Reach is the nodes that some kinds of pod may use. Kinds that judge every node alike share one.
type Reach struct {
	// verdicts has, for each pool, one for all its nodes or one for each.
	verdicts [][]verdict

	// The rest is as of a census.
	census int
	whole  Scope
	usable []uint64 // By block.
	tiers  []tier
	// selected counts the open nodes that pass Taints and Affinity.
	selected int
}

// judgement is a template's verdicts, whatever its pods' size, and its reaches by the pools that a size suits.
type judgement struct {
	verdicts [][]verdict
	reaches  map[string]*Reach
}

// tier is the usable nodes of one taste.
type tier struct {
	taste
	nodes []uint64
}

// Scope is the nodes that a search covers: a reach, or a part of one.
type Scope struct {
	spans []span
	// Usable counts those that are open, and would hold the pod but for other pods.
	Usable int
	// Refusals is the checks by which the fleet's nodes are refused when none has room.
	Refusals Check
	// greatest is that of the open nodes that pass Taints and Affinity.
	greatest taste
}

// span is some of the nodes of a block.
type span struct {
	block int
	nodes uint64
}

// reach returns the nodes that pods of a shape and kind may use.
func (n *Nodes) reach(shape *sim.PodShape, kind *Kind) *Reach {
	template := manifests.TemplateOf(shape)
	key := make([]byte, len(n.pools))
	const allowed, holds = 1, 2
	for _, id := range shape.Pools {
		key[id] = allowed
	}
	for id := range key {
		if named := kind.request.gpus == 0 || template.GPUResource == n.fleet.Pools[id].GPUResource; named && n.pools[id].allocatable.Holds(kind) {
			key[id] |= holds
		}
	}
	judged := n.judged[template]
	if judged == nil {
		judged = &judgement{judge(n.fleet, template), map[string]*Reach{}}
		n.judged[template] = judged
	}
	if reach := judged.reaches[string(key)]; reach != nil {
		return reach
	}

	var encoded []byte
	verdicts := slices.Clone(judged.verdicts)
	for id := range verdicts {
		verdicts[id] = slices.Clone(verdicts[id])
		encoded = binary.AppendUvarint(encoded, uint64(len(verdicts[id])))
		for i := range verdicts[id] {
			v := &verdicts[id][i]
			if v.allowed = key[id]&allowed != 0; key[id]&holds != 0 {
				v.passes |= Resources
			}
			encoded = v.appendTo(encoded)
		}
	}
	reach := cmp.Or(n.reaches[string(encoded)], &Reach{verdicts: verdicts, census: -1})
	n.reaches[string(encoded)], judged.reaches[string(key)] = reach, reach
	return reach
}

func (v *verdict) appendTo(key []byte) []byte {
	if key = append(key, byte(v.passes), 0); v.allowed {
		key[len(key)-1] = 1
	}
	return binary.AppendVarint(binary.AppendVarint(key, v.taints), v.affinity)
}

// judge matches a template against each pool, or against each of its nodes where they may differ.
func judge(fleet *sim.Fleet, template *manifests.Template) [][]verdict {
	selects, preferred := template.Selects(), new(nodeaffinity.PreferredSchedulingTerms)
	if affinity := template.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		if terms, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution); err == nil {
			preferred = terms
		}
	}
	verdicts := make([][]verdict, len(fleet.Pools))
	for id := range fleet.Pools {
		pool, common := &fleet.Pools[id], verdict{passes: Cordon}
		if _, barred := template.Untolerated(pool); !barred {
			common.passes |= Taints
		}
		for _, taint := range manifests.Taints(pool) {
			if taint.Effect == corev1.TaintEffectPreferNoSchedule && !corehelpers.TolerationsTolerateTaint(logr.Discard(), template.Spec.Tolerations, &taint, false) {
				common.taints++
			}
		}
		distinct := 1
		if template.TellsNodesApart(pool) {
			distinct = max(1, pool.MostNodes())
		}
		for number := range distinct {
			var node corev1.Node
			node.Name, node.Labels = pool.NodeName(number), manifests.NodeLabels(pool, number)
			v := common
			if v.affinity = preferred.Score(&node); selects(pool, number) {
				v.passes |= Affinity
			}
			verdicts[id] = append(verdicts[id], v)
		}
	}
	return verdicts
}

func (r *Reach) verdict(node *Node) *verdict {
	verdicts := r.verdicts[node.ID.Pool]
	return &verdicts[min(int(node.ID.Number), len(verdicts)-1)]
}

// Passes returns the checks that a node would pass if it were open and had no pods at all.
func (r *Reach) Passes(node *Node) Check { return r.verdict(node).passes }

// refusal returns the check that refuses a node which has no room.
func (r *Reach) refusal(node *Node) Check {
	if !node.open {
		return Cordon
	}
	return 1 << bits.TrailingZeros8(uint8(^r.verdict(node).passes|Resources))
}

// Uses reports whether a node is open, and would hold the reach's pods but for other pods.
func (r *Reach) Uses(node *Node) bool { return r.refusal(node) == Resources && r.verdict(node).allowed }

// Scope returns all of a reach.
func (n *Nodes) Scope(r *Reach) *Scope {
	if r.census != n.census {
		n.survey(r)
	}
	return &r.whole
}

func (n *Nodes) survey(r *Reach) {
	n.arrange()
	*r = Reach{verdicts: r.verdicts, census: n.census, usable: make([]uint64, len(n.blocks))}
	if n.present == 0 {
		r.whole.Refusals = Cordon
	}
	for _, node := range n.order {
		refusal := r.refusal(node)
		if r.whole.Refusals |= refusal; refusal == Resources {
			r.selected++
			r.whole.greatest.raise(r.verdict(node).taste)
		}
		if !r.Uses(node) {
			continue
		}
		taste := r.verdict(node).taste
		at := slices.IndexFunc(r.tiers, func(t tier) bool { return t.taste == taste })
		if at < 0 {
			at, r.tiers = len(r.tiers), append(r.tiers, tier{taste, make([]uint64, len(n.blocks))})
		}
		block, bit := locate(node.position)
		r.usable[block] |= bit
		r.tiers[at].nodes[block] |= bit
		r.whole.add(node)
	}
}

// add takes nodes in order.
func (s *Scope) add(node *Node) {
	block, bit := locate(node.position)
	if len(s.spans) == 0 || s.spans[len(s.spans)-1].block != block {
		s.spans = append(s.spans, span{block: block})
	}
	s.spans[len(s.spans)-1].nodes |= bit
	s.Usable++
}

// Within returns the part of a reach that a further affinity to some nodes leaves. It is valid until the next call.
func (n *Nodes) Within(r *Reach, domain []sim.NodeID) *Scope {
	whole := n.Scope(r)
	n.members = n.members[:0]
	for _, id := range domain {
		if node := n.Node(id); r.refusal(node) == Resources {
			n.members = append(n.members, node)
		}
	}
	slices.SortFunc(n.members, func(a, b *Node) int { return cmp.Compare(a.position, b.position) })
	n.members = slices.Compact(n.members)
	n.part = Scope{spans: n.part.spans[:0], Refusals: whole.Refusals}
	if len(n.members) < r.selected {
		n.part.Refusals |= Affinity
	}
	if len(n.members) == 0 {
		n.part.Refusals &^= Resources
	}
	for _, node := range n.members {
		if n.part.greatest.raise(r.verdict(node).taste); r.Uses(node) {
			n.part.add(node)
		}
	}
	return &n.part
}
