// Package folder replaces a program's files in an output folder all together or not at all,
// and never overwrites or deletes a file that the program did not write.
//
// Its subfolder .rackcast holds a lock, the checksums of the files written, and files on their way in.
// New files gather in staging. Renaming that to ready commits them: whoever next holds the lock
// finishes moving them into place, so even a kill half-way through loses nothing.
package folder

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/rackcast/rackcast/internal/problem"
)

const (
	stateDir   = ".rackcast"
	stagingDir = stateDir + "/staging"
	readyDir   = stateDir + "/ready"
	listName   = "files.json"
)

// Aside returns a place in an output folder for files of the program's own that no draft touches.
func Aside(dir, name string) string { return filepath.Join(dir, stateDir, name) }

// list has the checksum of each file that the program wrote, by its path with slashes.
type list map[string]uint32

// Draft is a set of files that will replace those in a folder. Only one can be open on a folder.
type Draft struct {
	dir         string
	lock        *flock.Flock
	old, staged list
	madeDir     bool
	// Left lists files of an earlier commit that were not deleted, because they had been edited.
	Left []string
}

// Begin opens a draft, making the folder if need be. The draft must be closed.
func Begin(dir string) (*Draft, error) {
	if dir == "" {
		return nil, problem.Newf("the name of the output folder is empty")
	}
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		return nil, problem.Problem{File: dir, Message: "is a file; name a folder for the results"}
	}
	d := &Draft{dir: dir, staged: list{}, madeDir: err != nil}
	if err := os.MkdirAll(d.path(stateDir), 0o777); err != nil {
		return nil, err
	}
	d.lock = flock.New(d.path(stateDir, "lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	} else if !locked {
		return nil, fmt.Errorf("another run is writing to %s; wait for it or choose another folder", dir)
	}
	if d.old, err = readList(d.path(stateDir, listName)); err == nil {
		err = errors.Join(d.install(), os.RemoveAll(d.path(stagingDir)), os.Mkdir(d.path(stagingDir), 0o777))
	}
	if err != nil {
		return nil, errors.Join(err, d.lock.Unlock())
	}
	return d, nil
}

func (d *Draft) path(names ...string) string {
	return filepath.Join(append([]string{d.dir}, names...)...)
}

func readList(path string) (list, error) {
	files := list{}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return files, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &files); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	maps.DeleteFunc(files, func(name string, _ uint32) bool { return !filepath.IsLocal(name) })
	return files, nil
}

// ours reports whether a file is just as the program left it.
func (d *Draft) ours(name string) bool {
	want, listed := d.old[name]
	if info, err := os.Lstat(d.path(name)); !listed || err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(d.path(name))
	if err != nil {
		return false
	}
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	return errors.Join(err, file.Close()) == nil && sum.Sum32() == want
}

// Check refuses names that are taken by someone else's files. Commit does so too, but only after the work is done.
func (d *Draft) Check(names ...string) error {
	var problems problem.List
	for _, name := range names {
		if _, err := os.Lstat(d.path(name)); !errors.Is(err, fs.ErrNotExist) && !d.ours(name) {
			problems = append(problems, problem.Problem{
				File:    d.path(name),
				Message: "would be overwritten, and Rackcast did not write it or it has been edited; move it, or choose another folder",
			})
		}
	}
	return problems.Err()
}

// Write stages a file with what fill writes.
func (d *Draft) Write(name string, fill func(io.Writer) error) error {
	path := d.path(stagingDir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	sum := crc32.NewIEEE()
	if err = fill(io.MultiWriter(file, sum)); err == nil {
		err = file.Sync()
	}
	d.staged[name] = sum.Sum32()
	return errors.Join(err, file.Close())
}

// WriteFile stages a file with the given bytes.
func (d *Draft) WriteFile(name string, data []byte) error {
	return d.Write(name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Others returns the program's files in the folder that the draft does not replace.
func (d *Draft) Others() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.old)), func(name string) bool {
		_, replaced := d.staged[name]
		return replaced
	})
}

// Commit puts the staged files in place, and deletes the program's other files unless told to keep them.
func (d *Draft) Commit(keep ...string) error {
	if err := d.seal(keep); err != nil {
		return err
	}
	return d.install()
}

func (d *Draft) seal(keep []string) error {
	if err := d.Check(slices.Sorted(maps.Keys(d.staged))...); err != nil {
		return err
	}
	for _, name := range keep {
		if sum, listed := d.old[name]; listed {
			d.staged[name] = sum
		}
	}
	data, err := json.Marshal(d.staged)
	if err != nil {
		return err
	}
	if err := d.WriteFile(listName, data); err != nil {
		return err
	}
	return os.Rename(d.path(stagingDir), d.path(readyDir))
}

// install moves committed files into place, if there are any. It can be cut off and run again.
func (d *Draft) install() error {
	next, err := readList(d.path(readyDir, listName))
	if err != nil || len(next) == 0 {
		return errors.Join(err, os.RemoveAll(d.path(readyDir)))
	}
	for name := range next {
		if err := os.MkdirAll(filepath.Dir(d.path(name)), 0o777); err != nil {
			return err
		}
		if err := os.Rename(d.path(readyDir, name), d.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.old)) {
		if _, stays := next[name]; stays {
			continue
		} else if !d.ours(name) {
			if _, err := os.Lstat(d.path(name)); err == nil {
				d.Left = append(d.Left, d.path(name))
			}
			continue
		}
		if err := os.Remove(d.path(name)); err != nil {
			return err
		}
		if parent := filepath.Dir(name); parent != "." {
			_ = os.Remove(d.path(parent)) // This fails, as it should, unless the folder is empty.
		}
	}
	if err := os.Rename(d.path(readyDir, listName), d.path(stateDir, listName)); err != nil {
		return err
	}
	d.old = next
	return os.RemoveAll(d.path(readyDir))
}

// Close drops whatever was not committed. A folder that never got a file is left as it was found.
func (d *Draft) Close() error {
	err := os.RemoveAll(d.path(stagingDir))
	if _, statErr := os.Stat(d.path(readyDir)); len(d.old) == 0 && statErr != nil {
		err = errors.Join(err, os.RemoveAll(d.path(stateDir, listName)), os.RemoveAll(d.lock.Path()))
		// These fail, as they should, unless the folder is empty.
		_ = os.Remove(d.path(stateDir))
		if d.madeDir {
			_ = os.Remove(d.dir)
		}
	}
	return errors.Join(err, d.lock.Unlock())
}
