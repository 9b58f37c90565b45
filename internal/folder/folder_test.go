package folder

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/internal/problem"
)

type files map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stage(t *testing.T, dir string, staged files) *Draft {
	t.Helper()
	draft, err := Begin(dir)
	must(t, err)
	for name, text := range staged {
		must(t, draft.WriteFile(name, []byte(text)))
	}
	return draft
}

func commit(t *testing.T, dir string, staged files, keep ...string) error {
	t.Helper()
	draft := stage(t, dir, staged)
	return errors.Join(draft.Commit(keep...), draft.Close())
}

func expect(t *testing.T, dir string, want files) {
	t.Helper()
	got := files{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(name, stateDir) {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		got[name] = string(data)
		return err
	}))
	if !maps.Equal(got, want) {
		t.Fatalf("the folder holds %v, want %v", got, want)
	}
}

func TestACommitReplacesOurFilesAndNoOthers(t *testing.T) {
	dir := t.TempDir()
	must(t, commit(t, dir, files{"a": "1", "kept": "1", "charts/stale": "1", "edited": "1"}))
	must(t, os.WriteFile(filepath.Join(dir, "notes"), []byte("mine"), 0o666))
	must(t, os.WriteFile(filepath.Join(dir, "edited"), []byte("mine"), 0o666))
	must(t, commit(t, dir, files{"a": "2"}, "kept"))
	want := files{"a": "2", "kept": "1", "notes": "mine", "edited": "mine"}
	expect(t, dir, want)

	for _, name := range []string{"notes", "edited"} {
		if err := commit(t, dir, files{"a": "3", name: "3"}); !problem.IsBadInput(err) {
			t.Errorf("overwriting %s gave %v", name, err)
		}
	}
	expect(t, dir, want)
}

func TestAFailureLeavesTheFolderAsItWas(t *testing.T) {
	dir, full := filepath.Join(t.TempDir(), "new"), errors.New("disk full")
	must(t, stage(t, dir, files{"a": "1"}).Close())
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a draft that was dropped left its folder: %v", err)
	}

	must(t, commit(t, dir, files{"a": "1", "b": "1"}))
	draft := stage(t, dir, files{"a": "2"})
	if err := draft.Write("b", func(io.Writer) error { return full }); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	must(t, draft.Close())
	expect(t, dir, files{"a": "1", "b": "1"})
}

func TestAKillLeavesTheOldFilesOrLeadsToTheNew(t *testing.T) {
	dir := t.TempDir()
	must(t, commit(t, dir, files{"a": "1", "b": "1", "stale": "1"}))
	must(t, stage(t, dir, files{"a": "2"}).lock.Unlock())
	must(t, stage(t, dir, nil).Close())
	expect(t, dir, files{"a": "1", "b": "1", "stale": "1"})

	// Killed after the commit point, with one of two files moved.
	draft := stage(t, dir, files{"a": "3", "b": "3"})
	must(t, draft.seal(nil))
	must(t, os.Rename(draft.path(readyDir, "a"), draft.path("a")))
	must(t, draft.lock.Unlock())
	must(t, stage(t, dir, nil).Close())
	expect(t, dir, files{"a": "3", "b": "3"})
	must(t, commit(t, dir, files{"a": "4"}))
	expect(t, dir, files{"a": "4"})
}

func TestOneDraftAtATime(t *testing.T) {
	dir := t.TempDir()
	first := stage(t, dir, files{"a": "1"})
	if _, err := Begin(dir); err == nil || !strings.Contains(err.Error(), "another run") {
		t.Errorf("a second draft gave %v", err)
	}
	must(t, errors.Join(first.Commit(), first.Close()))
	expect(t, dir, files{"a": "1"})
}
