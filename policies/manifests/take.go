package manifests

import (
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Take returns the objects that run pods in a file or folder of the set. Review then leaves them to the caller.
func (s *Set) Take(path string) (taken []*Document) {
	for _, d := range s.In(path) {
		if bearingOf(d) == runsPods {
			d.taken, taken = true, append(taken, d)
		}
	}
	return taken
}

// In returns the objects in a file or folder of the set.
func (s *Set) In(path string) []*Document {
	root := realPath(path)
	return slices.DeleteFunc(slices.Clone(s.documents), func(d *Document) bool {
		return d.file != root && !strings.HasPrefix(d.file, root+string(filepath.Separator))
	})
}

// Take has Review leave the object to the caller.
func (d *Document) Take() { d.taken = true }

// TakeNamed is Take for one object that another refers to. It returns nil if there is none.
func (s *Set) TakeNamed(group, kind, namespace, name string) *Document {
	at := slices.IndexFunc(s.documents, func(d *Document) bool {
		return d.Group == group && d.Kind == kind && d.Name == name && (d.Namespace == "" || d.Namespace == namespace)
	})
	if at < 0 {
		return nil
	}
	s.documents[at].taken = true
	return s.documents[at]
}

// Requests returns what a new pod holds on its node, by Kubernetes' rules for limits, init containers, sidecars
// and overhead. It also says why the LimitRanges would refuse the pod, if they would.
func (l *Limits) Requests(spec *corev1.PodSpec) (requests corev1.ResourceList, refusal string) {
	return l.admit(*spec)
}
