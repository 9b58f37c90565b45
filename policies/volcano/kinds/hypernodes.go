package kinds

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	topology "volcano.sh/apis/pkg/apis/topology/v1alpha1"
	"volcano.sh/volcano/pkg/scheduler/api"

	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/policies/volcano"
	"github.com/rackcast/rackcast/sim"
)

// mostTiers bounds a loop that Volcano runs for each node that it scores.
const mostTiers = 100

func (l *loader) readHyperNode(d *manifests.Document) {
	hyperNode := new(topology.HyperNode)
	if !l.decode(d, hyperNode) {
		return
	}
	if tier := hyperNode.Spec.Tier; tier < 0 || tier > mostTiers {
		l.fail(d.Problemf("spec.tier", "must be from 0 to %d", mostTiers))
	}
	if len(hyperNode.Spec.Members) == 0 {
		l.fail(d.Problemf("spec.members", "needs at least one member"))
	}
	for i, member := range hyperNode.Spec.Members {
		if fault := memberFault(&member); fault != "" {
			l.fail(d.Problemf(fmt.Sprint("spec.members.", i), "%s", fault))
		}
	}
	l.config.HyperNodes, l.hyperNodeSources[hyperNode.Name] = append(l.config.HyperNodes, hyperNode), d
}

func memberFault(member *topology.MemberSpec) string {
	s := &member.Selector
	matches := slices.DeleteFunc([]bool{s.ExactMatch != nil, s.RegexMatch != nil, s.LabelMatch != nil}, func(given bool) bool { return !given })
	_, err := metav1.LabelSelectorAsSelector(s.LabelMatch)
	if s.RegexMatch != nil {
		_, err = regexp.Compile(s.RegexMatch.Pattern)
	}
	switch {
	case member.Type != topology.MemberTypeNode && member.Type != topology.MemberTypeHyperNode:
		return "needs a type; valid: Node, HyperNode"
	case len(matches) != 1:
		return "needs a selector with one of exactMatch, regexMatch and labelMatch"
	case member.Type == topology.MemberTypeHyperNode && s.ExactMatch == nil:
		return "Volcano finds a HyperNode only by exactMatch"
	case err != nil:
		return err.Error()
	}
	return ""
}

// remarkEmptyMembers tells of members that match no node of the fleet at its largest. They are no error, since a study may shrink the fleet.
func (l *loader) remarkEmptyMembers() {
	var nodes []*corev1.Node
	names := sets.New[string]()
	for pool := range l.Fleet.Pools {
		for number := range int32(l.Fleet.Pools[pool].MostNodes()) {
			node := manifests.Node(l.Fleet, sim.NodeID{Pool: sim.PoolID(pool), Number: number})
			nodes = append(nodes, node)
			names.Insert(node.Name)
		}
	}
	var empty []string
	for _, hyperNode := range l.config.HyperNodes {
		for i, member := range hyperNode.Spec.Members {
			if member.Type == topology.MemberTypeNode && !names.HasAny(api.GetMembers(member.Selector, nodes).UnsortedList()...) {
				empty = append(empty, fmt.Sprintf("spec.members.%d of %.60q", i, hyperNode.Name))
			}
		}
	}
	if len(empty) > 0 && len(nodes) > 0 {
		l.remarkf("No node matches %s of the HyperNodes, starting with %s; the fleet's nodes have names such as %s.",
			english.Plural(len(empty), "member", ""), empty[0], nodes[0].Name)
	}
}

// checkHyperNodes puts them in order, and checks that they form a tree.
func (l *loader) checkHyperNodes() {
	all := l.config.HyperNodes
	if len(all) > 0 && l.config.Plugin(volcano.NetworkTopology) == nil {
		l.remarkf("The HyperNodes have no effect without the plugin %s.", volcano.NetworkTopology)
	} else if len(all) > 0 {
		l.remarkEmptyMembers()
	}
	slices.SortFunc(all, func(a, b *topology.HyperNode) int {
		return cmp.Or(cmp.Compare(a.Spec.Tier, b.Spec.Tier), strings.Compare(a.Name, b.Name))
	})
	tiers, parents := map[string]int{}, map[string]string{}
	for _, hyperNode := range all {
		tiers[hyperNode.Name] = hyperNode.Spec.Tier
	}
	for _, hyperNode := range all {
		for i, member := range hyperNode.Spec.Members {
			if member.Type != topology.MemberTypeHyperNode {
				continue
			}
			d, path, child := l.hyperNodeSources[hyperNode.Name], fmt.Sprint("spec.members.", i), member.Selector.ExactMatch.Name
			switch tier, exists := tiers[child]; {
			case !exists:
				l.fail(d.Problemf(path, "there is no HyperNode %.60q", child))
			case tier >= hyperNode.Spec.Tier:
				l.fail(d.Problemf(path, "HyperNode %.60q is of tier %d, which is not below this one's", child, tier))
			case cmp.Or(parents[child], hyperNode.Name) != hyperNode.Name:
				l.fail(d.Problemf(path, "HyperNode %.60q is a member of %.60q too; keep one", child, parents[child]))
			}
			parents[child] = hyperNode.Name
		}
	}
}
