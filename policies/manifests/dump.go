package manifests

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/rackcast/rackcast/internal/problem"
)

// maxDumpBytes is above the limit on a manifest, since a node lists its images and a dump has thousands of nodes.
const maxDumpBytes = 64 << 20

// DumpedNode is what bears on scheduling in a Node object. Its other fields are not read, and may be of any release.
type DumpedNode struct {
	*Document
	Labels      map[string]string
	Taints      []corev1.Taint
	Allocatable corev1.ResourceList
	// Closed is whether the node is cordoned or not ready.
	Closed bool
}

// ReadNodes reads the output of kubectl get nodes, as JSON or YAML. Its error is problem.Problems, joined.
func ReadNodes(path string) ([]DumpedNode, error) {
	r := newReader(maxDumpBytes)
	r.readPath(path)
	return r.nodes(path)
}

// ParseNodes is ReadNodes for a file's text.
func ParseNodes(path string, text []byte) ([]DumpedNode, error) {
	r := newReader(maxDumpBytes)
	r.readText(path, text)
	return r.nodes(path)
}

func (r *reader) nodes(path string) ([]DumpedNode, error) {
	r.checkDuplicates()
	nodes := make([]DumpedNode, len(r.documents))
	for i, d := range r.documents {
		r.problems = append(r.problems, nodes[i].read(d))
	}
	if err := Join(r.problems); err != nil || len(nodes) > 0 {
		return nodes, err
	}
	return nil, problem.Problem{File: path, Message: "lists no nodes"}
}

func (n *DumpedNode) read(d *Document) error {
	switch n.Document = d; {
	case d.GroupKind() != nodeKind:
		return d.Problemf("", "is not a Node; give the output of kubectl get nodes -o json")
	case d.Name == "":
		return d.Problemf("metadata.name", "is required")
	case !d.Has("status.allocatable") && !d.Has("status.capacity"):
		return d.Problemf("status.allocatable", "is required: it says what the node offers")
	}
	offers := "status.allocatable"
	if !d.Has(offers) {
		offers = "status.capacity" // As the API server has it.
	}
	// Each answer holds the document's problems so far.
	_ = d.DecodeAt("metadata.labels", &n.Labels, Release)
	_ = d.DecodeAt("spec.taints", &n.Taints, Release)
	_ = d.DecodeAt("spec.unschedulable", &n.Closed, Release)
	err := d.DecodeAt(offers, &n.Allocatable, Release)

	conditions, _ := d.tree.Split("status.conditions")
	for _, condition := range conditions {
		n.Closed = n.Closed || condition.Text("type") == string(corev1.NodeReady) && condition.Text("status") != string(corev1.ConditionTrue)
	}
	slices.SortFunc(n.Taints, func(a, b corev1.Taint) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect))
	})
	return err
}
