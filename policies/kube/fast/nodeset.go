package fast

import "github.com/rackcast/rackcast/policies/kube/fit"

// nodeSet lists nodes, each once and in no order.
type nodeSet struct {
	nodes  []*fit.Node
	listed []uint64 // By serial.
}

func (s *nodeSet) add(node *fit.Node) {
	word, bit := node.Serial/64, uint64(1)<<(node.Serial%64)
	for word >= len(s.listed) {
		s.listed = append(s.listed, 0)
	}
	if s.listed[word]&bit == 0 {
		s.listed[word] |= bit
		s.nodes = append(s.nodes, node)
	}
}

// removeAt puts the last node in the place of the one removed, so a loop that removes should run backwards.
func (s *nodeSet) removeAt(i int) {
	serial, last := s.nodes[i].Serial, len(s.nodes)-1
	s.listed[serial/64] &^= 1 << (serial % 64)
	s.nodes[i] = s.nodes[last]
	s.nodes = s.nodes[:last]
}

func (s *nodeSet) clear() {
	for len(s.nodes) > 0 {
		s.removeAt(len(s.nodes) - 1)
	}
}
