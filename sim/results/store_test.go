package results

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"sigs.k8s.io/randfill"
)

func TestAStoredRunComesBackAsTheStandardDecoderHasItOrNotAtAll(t *testing.T) {
	const key = "abcdef"
	store := StoreIn(t.TempDir())
	for seed := range int64(30) {
		var summary Summary
		randfill.NewWithSeed(seed).NumElements(0, 2).Fill(&summary)
		if err := store.Put(key, &summary); err != nil {
			t.Fatal(err)
		}
		var want storedRun
		data, err := os.ReadFile(store.path(key))
		if err != nil || json.Unmarshal(data, &want) != nil {
			t.Fatal("the file cannot be read: ", err)
		}
		if got := store.Get(key); !store.Has(key) || !reflect.DeepEqual(got, want.Summary) {
			t.Fatalf("seed %d: got\n%+v\nfrom\n%s", seed, got, data)
		}
		for length := int(seed); length < len(data); length += 499 {
			if err := os.WriteFile(store.path(key), data[:length], 0o666); err != nil || store.Get(key) != nil {
				t.Fatalf("seed %d: the first %d bytes were taken for a run: %v", seed, length, err)
			}
		}
	}
}
