// Command dist builds the release archives and their checksums. It runs at the root of the checkout: see make dist.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	mainPackage = "./cmd/rackcast"
	program     = "rackcast"
)

func main() {
	log.SetFlags(0)
	dir := flag.String("o", "dist", "the folder for the archives")
	flag.Parse()
	if err := release(*dir, flag.Args()); err != nil {
		log.Fatal("dist: ", err)
	}
}

// release makes an archive for each platform, written as os/arch.
func release(dir string, platforms []string) error {
	work, err := os.MkdirTemp("", "rackcast-dist")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }() // It is only scratch.
	built := func(platform string) (string, error) {
		binary := filepath.Join(work, platform, program)
		if _, err := os.Stat(binary); err == nil {
			return binary, nil
		}
		_, err := goFor(platform, "build", "-ldflags=-s -w", "-o", binary, mainPackage)
		return binary, err
	}
	host, err := built(runtime.GOOS + "/" + runtime.GOARCH)
	if err != nil {
		return err
	}
	schema, err := exec.Command(host, "schema").Output()
	if err != nil {
		return fmt.Errorf("asking for the schema: %w", err)
	}
	files, err := manual()
	if err != nil {
		return err
	}
	files["scenario.schema.json"] = schema
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}

	var sums bytes.Buffer
	for _, platform := range platforms {
		binary, err := built(platform)
		if err != nil {
			return err
		}
		info, err := buildinfo.ReadFile(binary)
		if err != nil {
			return err
		}
		if files["THIRD_PARTY_NOTICES.txt"], err = notices(platform); err != nil {
			return err
		}
		if files[program], err = os.ReadFile(binary); err != nil {
			return err
		}
		name := fmt.Sprintf("%s-%s-%s", program, strings.Trim(info.Main.Version, "()"), strings.ReplaceAll(platform, "/", "-"))
		var archive bytes.Buffer
		if err := pack(&archive, name, files); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name+".tar.gz"), archive.Bytes(), 0o666); err != nil {
			return err
		}
		fmt.Fprintf(io.MultiWriter(&sums, os.Stdout), "%x  %s.tar.gz\n", sha256.Sum256(archive.Bytes()), name)
	}
	return os.WriteFile(filepath.Join(dir, "SHA256SUMS"), sums.Bytes(), 0o666)
}

// goFor runs the go command for a platform, and returns what it printed.
func goFor(platform string, args ...string) (string, error) {
	system, architecture, _ := strings.Cut(platform, "/")
	command := exec.Command("go", args...)
	command.Env, command.Stderr = append(os.Environ(), "GOOS="+system, "GOARCH="+architecture), os.Stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s for %s: %w", args[0], platform, err)
	}
	return string(output), nil
}

// manual returns the project's own texts, by their paths.
func manual() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, top := range []string{"LICENSE", "README.md", "CHANGELOG.md", "docs"} {
		if err := fs.WalkDir(os.DirFS("."), top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[name], err = os.ReadFile(name)
			}
			return err
		}); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// pack writes a folder of files with no owner and one date, so that equal builds give equal archives.
func pack(w io.Writer, folder string, files map[string][]byte) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: path.Join(folder, name), Size: int64(len(files[name])), Mode: 0o644, ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		if name == program {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}
