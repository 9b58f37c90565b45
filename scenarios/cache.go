package scenarios

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/internal/strictyaml"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/sim/results"
	"github.com/rackcast/rackcast/traces"
)

// cachedJobs bounds the jobs in the tables that a cache has made, at some 25 bytes each.
const cachedJobs = 8 << 20

// Cache lets the many loads of a study share their work. Each trace is parsed once, and the tables made from
// traces and generators are kept while they are in use. Its zero value is ready, and safe for concurrent use.
type Cache struct {
	texts   memo[[]byte]
	digests memo[string]
	read    memo[madeJobs]
	made    memo[madeJobs]
}

// madeJobs is a table and where it came from.
type madeJobs struct {
	table  *traces.Table
	source results.Source
}

// Load is the package's Load, and gives the scenario its Digest.
func (c *Cache) Load(ctx context.Context, source Source, table policies.Table) (*Scenario, error) {
	source, err := c.Freeze(source)
	if err != nil {
		return nil, err
	}
	return load(ctx, source, table, c)
}

// Freeze gives a source the text that its file had when the cache first met it.
func (c *Cache) Freeze(source Source) (_ Source, err error) {
	if source.Text == nil {
		source.Text, err = c.texts.get(source.Path, func() ([]byte, error) { return strictyaml.ReadFile(source.Path) })
	}
	return source, err
}

// DigestOf hashes a file, again whenever it has changed. A folder has no digest.
func (c *Cache) DigestOf(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", problem.Newf("%v", err)
	case info.IsDir():
		return "", nil
	case !info.Mode().IsRegular():
		return "", problem.Problem{File: path, Message: "is not a regular file, and a study reads its inputs more than once; save it to a file"}
	}
	return c.digests.get(fmt.Sprint(info.Size(), info.ModTime().UnixNano(), path), func() (string, error) {
		file, err := os.Open(path)
		if err != nil {
			return "", problem.Newf("%v", err)
		}
		defer func() { _ = file.Close() }() // It was only read.
		hash := sha256.New()
		_, err = io.Copy(hash, file)
		return hex.EncodeToString(hash.Sum(nil)), err
	})
}

// readTrace is traces.Read, and returns a key to what it read.
func (c *Cache) readTrace(ctx context.Context, path string, options traces.Options) (jobs madeJobs, key string, err error) {
	read := func() (madeJobs, error) {
		table, source, err := traces.Read(ctx, path, options)
		return madeJobs{table, source}, err
	}
	if c == nil {
		jobs, err = read()
		return jobs, "", err
	}
	digest, err := c.DigestOf(path)
	if err != nil {
		return jobs, "", err
	}
	key = fmt.Sprintf("%q %s %q %s %t %q", path, digest, options.Format, options.Timezone, options.Timeless, options.Columns)
	jobs, err = c.read.get(key, read)
	return jobs, key, err
}

// derive returns the table that a key determines, making it if it is not kept.
func (c *Cache) derive(key string, derive func() (madeJobs, error)) (madeJobs, error) {
	if c == nil {
		return derive()
	}
	jobs, err := c.made.get(key, derive)
	// However large they are, each core needs its tables.
	c.made.trim(cachedJobs, 2*runtime.GOMAXPROCS(0), func(jobs madeJobs) int { return max(jobs.table.Len(), cachedJobs/256) })
	return jobs, err
}

// memo computes each key's value once, even for callers that ask at the same time. It forgets failures.
type memo[T any] struct {
	mutex   sync.Mutex
	entries map[string]*memoEntry[T]
	// ready has the entries that have values, the longest unused first.
	ready []*memoEntry[T]
}

type memoEntry[T any] struct {
	key   string
	value func() (T, error)
}

func (m *memo[T]) get(key string, compute func() (T, error)) (T, error) {
	m.mutex.Lock()
	entry := m.entries[key]
	if entry == nil {
		if m.entries == nil {
			m.entries = map[string]*memoEntry[T]{}
		}
		entry = &memoEntry[T]{key, sync.OnceValues(compute)}
		m.entries[key] = entry
	}
	m.mutex.Unlock()

	value, err := entry.value()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	switch {
	case m.entries[key] != entry:
	case err != nil:
		delete(m.entries, key)
	default:
		m.ready = append(slices.DeleteFunc(m.ready, func(other *memoEntry[T]) bool { return other == entry }), entry)
	}
	return value, err
}

// trim forgets the values that were used longest ago, until the rest weigh no more than most or are only so few.
func (m *memo[T]) trim(most, fewest int, weigh func(T) int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	weight := 0
	for kept := range len(m.ready) {
		value, _ := m.ready[len(m.ready)-1-kept].value()
		if weight += weigh(value); weight > most && kept >= fewest {
			dropped := len(m.ready) - kept
			for _, entry := range m.ready[:dropped] {
				delete(m.entries, entry.key)
			}
			m.ready = slices.Delete(m.ready, 0, dropped)
			return
		}
	}
}

// digest hashes all that determines a scenario's runs, but for the replicate and the program.
func (l *loader) digest(s *Scenario) string {
	parts := []string{s.Name, l.Canonical("", "study"), l.manifests.Digest, l.loadGPUs.String(), fmt.Sprint(s.Inputs.Models)}
	for _, name := range l.named {
		digest, err := l.cache.DigestOf(l.resolve(name))
		l.note(nil, err)
		parts = append(parts, digest)
	}
	// Remarks tell of the files in a folder of manifests that were not read.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", parts, l.manifestOverrides(), l.manifestRemarks))
	return hex.EncodeToString(sum[:])
}
