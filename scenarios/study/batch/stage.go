package batch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/rackcast/rackcast/internal/folder"
	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/scenarios/study"
)

// parcelFormat is the version of a staged order.
const parcelFormat = 1

// parcel is an order with the way to its inputs.
type parcel struct {
	Format int
	// Root is a folder in the stage that mirrors the client's file system, and WorkingDir the client's.
	Root, WorkingDir string
	Order            *study.Order
}

func stageIn(output string) string { return folder.Aside(output, "batch") }

// dir is where the job's orders and logs are.
func (j *Job) dir() string { return filepath.Join(stageIn(j.Output), j.Name) }

func (j *Job) parcelFile(shard int) string {
	return filepath.Join(j.dir(), fmt.Sprint(shard, ".order"))
}

func nameOf(output string, orders []*study.Order) string {
	hash := sha256.New()
	for _, order := range orders {
		fmt.Fprintf(hash, "%q %v", output, order.Runs)
	}
	return fmt.Sprintf("rackcast-%.8x", hash.Sum(nil))
}

// stage writes a job's orders, and copies the files that they read. Rounds that read the same files share the copies.
func stage(job *Job, orders []*study.Order, files map[string]string) error {
	// Manifests may hold Secrets, and the folder is shared.
	if err := os.MkdirAll(filepath.Dir(stageIn(job.Output)), 0o777); err != nil {
		return err
	}
	if err := os.MkdirAll(job.dir(), 0o700); err != nil {
		return err
	}
	workingDir, err := realPath(".")
	if err != nil {
		return err
	}
	name := fmt.Sprintf("inputs-%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q", workingDir, files)))
	root := filepath.Join(stageIn(job.Output), name)
	if err := os.MkdirAll(filepath.Join(root, workingDir), 0o700); err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(files)) { // A folder sorts before what it holds.
		if err := mirror(root, workingDir, path); err != nil {
			return fmt.Errorf("staging %s: %w", path, err)
		}
	}
	for shard, order := range orders {
		var data bytes.Buffer
		if err := gob.NewEncoder(&data).Encode(parcel{parcelFormat, name, workingDir, order}); err != nil {
			return err
		}
		if err := writeWhole(job.parcelFile(shard), &data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func realPath(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return filepath.Join(dir, path), err
}

// mirror copies a file, or makes an empty folder, under root. A path through a link stays one, so that two names for a file still give one file.
func mirror(root, workingDir, path string) error {
	target, err := realPath(path)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(workingDir, path)
	}
	link, duplicate := filepath.Join(root, path), filepath.Join(root, target)
	if info, statErr := os.Stat(target); statErr == nil && info.IsDir() {
		err = os.MkdirAll(duplicate, 0o700)
	} else {
		err = copyOnce(target, duplicate, 0o600)
	}
	if _, missing := os.Lstat(link); err != nil || !errors.Is(missing, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return err
	}
	// The link is relative, since a worker may see the stage at another path.
	from, err := filepath.EvalSymlinks(filepath.Dir(link))
	if err == nil {
		duplicate, err = filepath.EvalSymlinks(duplicate)
	}
	if err == nil {
		duplicate, err = filepath.Rel(from, duplicate)
	}
	if err != nil {
		return err
	}
	return os.Symlink(duplicate, link)
}

// copyOnce leaves a copy that is there alone, since its name says what it holds.
func copyOnce(from, to string, mode fs.FileMode) error {
	if _, err := os.Stat(to); err == nil {
		return nil
	}
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It was only read.
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return writeWhole(to, file, mode)
}

func writeWhole(path string, contents io.Reader, mode fs.FileMode) (err error) {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Cleanup()) }()
	if _, err := io.Copy(file, contents); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// Work runs one shard of a staged job into the runner's store. Output is an absolute path.
// It changes the process's working directory to its copy of the client's.
func Work(ctx context.Context, runner *study.Runner, output, name string, shard int) error {
	job := Job{Name: name, Output: output}
	data, err := os.ReadFile(job.parcelFile(shard))
	if err != nil {
		return fmt.Errorf("%w; a worker must see the study's output folder, as the user who started it", err)
	}
	var p parcel
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&p); err != nil || p.Format != parcelFormat {
		return problem.Problem{File: job.parcelFile(shard), Message: "is damaged, or was staged by another version of Rackcast"}
	}
	root := filepath.Join(stageIn(output), p.Root)
	if err := os.Chdir(filepath.Join(root, p.WorkingDir)); err != nil {
		return err
	}
	return runner.Fill(ctx, p.Order, root)
}
