package pqueue

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestQueueMatchesAScan(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var queue Queue
	keys := map[int]Key{}
	for step := range 20_000 {
		if step%5000 == 0 {
			queue.Clear()
			clear(keys)
		}
		i := rng.IntN(200)
		if _, queued := keys[i]; queued != queue.Has(i) {
			t.Fatalf("step %d: item %d is queued: %v, want %v", step, i, !queued, queued)
		} else if rng.IntN(3) == 0 {
			queue.Remove(i)
			delete(keys, i)
		} else {
			keys[i] = Key{rng.Int64N(5) - 2, rng.Int64N(5) - 2, int64(i) - 100}
			queue.Set(i, keys[i])
		}
		if queue.Len() != len(keys) {
			t.Fatalf("step %d: %d items, want %d", step, queue.Len(), len(keys))
		}
		if len(keys) == 0 {
			continue
		}
		want := slices.MinFunc(slices.Collect(maps.Values(keys)), func(a, b Key) int {
			return cmp.Or(cmp.Compare(a.A, b.A), cmp.Compare(a.B, b.B), cmp.Compare(a.C, b.C))
		})
		item, got := queue.First(), queue.FirstKey()
		if got != want || keys[item] != want || queue.Key(item) != want {
			t.Fatalf("step %d: first is %v, want %v", step, got, want)
		}
		if rng.IntN(4) == 0 {
			queue.Remove(item)
			delete(keys, item)
		}
	}
}
