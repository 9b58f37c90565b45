package traces

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const blockRows = 4096

// numbers is a column of integers, stored in blocks as offsets of just enough bytes from the least.
// A constant block takes no room, so neither does a column that the trace lacks.
// It can be read once it is sealed.
type numbers struct {
	blocks  []numberBlock
	pending []int64
}

type numberBlock struct {
	least int64
	width int
	mask  uint64
	bytes []byte // With room to load a whole word at the last value.
}

func (c *numbers) add(value int64) {
	if c.pending = append(c.pending, value); len(c.pending) == blockRows {
		c.pack()
	}
}

func (c *numbers) pack() {
	least, most := c.pending[0], c.pending[0]
	for _, value := range c.pending {
		least, most = min(least, value), max(most, value)
	}
	block := numberBlock{least: least, width: (bits.Len64(uint64(most-least)) + 7) / 8}
	if block.width > 0 {
		block.mask = ^uint64(0) >> (64 - 8*block.width)
		block.bytes = make([]byte, len(c.pending)*block.width+8)
		for i, value := range c.pending {
			binary.LittleEndian.PutUint64(block.bytes[i*block.width:], uint64(value-least))
		}
	}
	c.blocks, c.pending = append(c.blocks, block), c.pending[:0]
}

func (c *numbers) seal() {
	if len(c.pending) > 0 {
		c.pack()
	}
	c.pending = nil
}

func (c *numbers) at(i int) int64 {
	block := &c.blocks[uint(i)/blockRows]
	if block.width == 0 {
		return block.least
	}
	return block.least + int64(binary.LittleEndian.Uint64(block.bytes[uint(i)%blockRows*uint(block.width):])&block.mask)
}

// reorder puts the values in the given order, each passed through change.
func (c *numbers) reorder(order []uint64, change func(int64) int64) {
	var ordered numbers
	for rows := range slices.Chunk(order, blockRows) {
		// With nothing else in the loop, the processor waits for many cache misses at once.
		for _, from := range rows {
			ordered.pending = append(ordered.pending, c.at(int(from)))
		}
		for i, value := range ordered.pending {
			ordered.pending[i] = change(value)
		}
		ordered.pack()
	}
	ordered.seal()
	*c = ordered
}

// texts is a column of strings, stored end to end in blocks so that the collector has few pointers to follow.
type texts struct {
	blocks  []string
	ends    numbers
	pending []byte
	used    bool // Whether any is not empty.
}

func (c *texts) add(value string) {
	c.pending = append(c.pending, value...)
	if c.ends.add(int64(len(c.pending))); len(c.ends.pending) == 0 {
		c.pack()
	}
}

func (c *texts) pack() {
	c.used = c.used || len(c.pending) > 0
	c.blocks, c.pending = append(c.blocks, string(c.pending)), c.pending[:0]
}

func (c *texts) seal() {
	c.pack()
	c.ends.seal()
	c.pending = nil
}

func (c *texts) at(i int) string {
	start := int64(0)
	if uint(i)%blockRows > 0 {
		start = c.ends.at(i - 1)
	}
	return c.blocks[uint(i)/blockRows][start:c.ends.at(i)]
}

func (c *texts) reorder(order []uint64) {
	if !c.used {
		return
	}
	var ordered texts
	var values []string
	for rows := range slices.Chunk(order, blockRows) {
		values = values[:0]
		for _, from := range rows {
			values = append(values, c.at(int(from)))
		}
		for _, value := range values {
			ordered.add(value)
		}
	}
	ordered.seal()
	*c = ordered
}
