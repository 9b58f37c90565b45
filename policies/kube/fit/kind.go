package fit

import (
	"math/bits"

	"github.com/rackcast/rackcast/policies/manifests"
	"github.com/rackcast/rackcast/sim"
)

// Kind is a pod shape under one way of scoring.
type Kind struct {
	size    Size
	request Room
	padding padding
	// requests is whether it asks for anything.
	requests bool
	Reach    *Reach
	scorer
	fitting  *view
	clearing []*view
	locality uint64
}

// Kind returns a new kind.
func (n *Nodes) Kind(shape *sim.PodShape, scoring *Scoring) *Kind {
	kind := &Kind{request: roomOf(shape.Request)}
	kind.size, kind.padding = sizeOf(&kind.request), paddingOf(&kind.request)
	kind.requests = shape.Request.GPU+shape.Request.CPU > 0 || shape.Request.Memory > 0 || len(shape.Request.Extended) > 0
	kind.scorer = scoring.scorer(n.fleet, kind, manifests.TemplateOf(shape).GPUResource)
	kind.Reach, kind.locality = n.reach(shape, kind), n.locality(&kind.request, shape.ID)
	return kind
}

// Size returns the least room that holds a pod of the kind.
func (k *Kind) Size() Size { return k.size }

// Locality is a number whose leading bits the kind shares with those of like size.
func (k *Kind) Locality() uint64 { return k.locality }

// locality is the GPUs, then the bits of CPU and memory in turn as shares of the largest node's, then the shape's number, backwards.
func (n *Nodes) locality(request *Room, shape int) uint64 {
	const gpuBits, shareBits = 4, 12
	share := func(amount, most int64) uint64 {
		return uint64(float64(min(amount, most)) / float64(most+1) * (1<<shareBits - 1))
	}
	cpu, memory := share(request.cpu, n.mostCPU), share(request.memory, n.mostMemory)
	code := uint64(min(request.gpus, 1<<gpuBits-1))
	for bit := shareBits - 1; bit >= 0; bit-- {
		code = code<<2 | cpu>>bit&1<<1 | memory>>bit&1
	}
	const rest = 64 - gpuBits - 2*shareBits
	return code<<rest | bits.Reverse64(uint64(shape))>>(64-rest)
}
