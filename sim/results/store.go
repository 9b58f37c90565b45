package results

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	fastjson "github.com/goccy/go-json"

	"github.com/rackcast/rackcast/internal/folder"
)

// storeFormat is the version of a stored run.
const storeFormat = 1

// Store keeps the summaries of finished runs, a file each, under keys that hash all that determines them.
// Any number of processes may share one.
type Store struct{ dir string }

// StoreIn returns the store of an output folder. It makes nothing until a run is put in it.
func StoreIn(dir string) *Store { return &Store{folder.Aside(dir, "runs")} }

type storedRun struct {
	Format  int      `json:"format"`
	Key     string   `json:"key"`
	Summary *Summary `json:"summary"`
}

func (s *Store) path(key string) string { return filepath.Join(s.dir, key[:2], key+".json") }

// Get returns nil if the run is not there, or not whole. Decoding is most of what sharding adds to a study, hence the fast decoder.
func (s *Store) Get(key string) *Summary {
	var run storedRun
	data, err := os.ReadFile(s.path(key))
	if err != nil || fastjson.Unmarshal(data, &run) != nil || run.Format != storeFormat || run.Key != key {
		return nil
	}
	return run.Summary
}

// Has reports whether a run is there, without reading it.
func (s *Store) Has(key string) bool {
	info, err := os.Stat(s.path(key))
	return err == nil && info.Size() > 0
}

// Put stores a run. It does not wait for the disk: a file that a power cut leaves short only costs its run again.
func (s *Store) Put(key string, summary *Summary) error {
	data, err := json.Marshal(storedRun{storeFormat, key, summary})
	if err != nil {
		return err
	}
	path := s.path(key)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	pending := path + "." + rand.Text()
	if err = os.WriteFile(pending, data, 0o666); err == nil {
		err = os.Rename(pending, path)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(pending))
	}
	return nil
}
