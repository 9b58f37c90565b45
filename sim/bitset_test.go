package sim

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBitsetMatchesASortedList(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{1, 64, 65, 4096, 4097, 30_000} {
		var set bitset
		var members []int
		for range 5000 {
			n := rng.IntN(size)
			if at, found := slices.BinarySearch(members, n); !found && len(members) < 6 {
				set.add(n)
				members = slices.Insert(members, at, n)
			} else {
				at = rng.IntN(len(members))
				set.remove(members[at])
				members = slices.Delete(members, at, at+1)
			}
			probe, next, previous := rng.IntN(size+200), none, none
			for _, member := range members {
				if member <= probe {
					previous = member
				}
				if member >= probe && next == none {
					next = member
				}
			}
			if set.next(probe) != next || set.previous(probe) != previous {
				t.Fatalf("%v around %d: %d and %d, want %d and %d", members, probe, set.previous(probe), set.next(probe), previous, next)
			}
		}
	}
}
