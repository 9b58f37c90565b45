package sim

import (
	"math/bits"
	"slices"
)

// bitset is a set of small numbers. A second layer marks the words that are
// not empty, so a search crosses 4,096 absent numbers in a step.
type bitset struct {
	words, marks []uint64
}

const none = -1

func (b *bitset) add(n int) {
	word := n >> 6
	if word >= len(b.words) {
		b.words = extend(b.words, word+1)
		b.marks = extend(b.marks, word>>6+1)
	}
	b.words[word] |= 1 << (n & 63)
	b.marks[word>>6] |= 1 << (word & 63)
}

func (b *bitset) remove(n int) {
	word := n >> 6
	if b.words[word] &^= 1 << (n & 63); b.words[word] == 0 {
		b.marks[word>>6] &^= 1 << (word & 63)
	}
}

// next returns the least member that is at least n, or none.
func (b *bitset) next(n int) int {
	word := n >> 6
	if word >= len(b.words) {
		return none
	}
	if rest := b.words[word] >> (n & 63); rest != 0 {
		return n + bits.TrailingZeros64(rest)
	}
	if word = b.nextWord(word + 1); word == none {
		return none
	}
	return word<<6 + bits.TrailingZeros64(b.words[word])
}

// nextWord returns the index of the first word, from the given one on, that has a member, or none.
func (b *bitset) nextWord(word int) int {
	for mark := word >> 6; mark < len(b.marks); mark++ {
		if rest := b.marks[mark] >> (word & 63); rest != 0 {
			return word + bits.TrailingZeros64(rest)
		}
		word = (mark + 1) << 6
	}
	return none
}

// previous returns the greatest member that is at most n, or none.
func (b *bitset) previous(n int) int {
	if n = min(n, len(b.words)<<6-1); n < 0 {
		return none
	}
	if rest := b.words[n>>6] << (63 - n&63); rest != 0 {
		return n - bits.LeadingZeros64(rest)
	}
	for word := n>>6 - 1; word >= 0; word = word&^63 - 1 {
		if rest := b.marks[word>>6] << (63 - word&63); rest != 0 {
			word -= bits.LeadingZeros64(rest)
			return word<<6 + 63 - bits.LeadingZeros64(b.words[word])
		}
	}
	return none
}

func (b *bitset) clone() bitset { return bitset{slices.Clone(b.words), slices.Clone(b.marks)} }

// extend lengthens a slice with zeros to at least the given length.
func extend[T any](slice []T, length int) []T {
	if length <= len(slice) {
		return slice
	}
	return append(slice, make([]T, length-len(slice))...)
}
