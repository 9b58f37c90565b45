package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var legalFile = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents)([-._].*)?$`)

// notices returns the legal files of Go and of each module that a platform's program links: those beside its linked packages and above them.
func notices(platform string) ([]byte, error) {
	listing, err := goFor(platform, "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}\t{{.Version}}\t{{$.ImportPath}}\t{{$.Dir}}\n{{end}}{{end}}", mainPackage)
	if err != nil {
		return nil, err
	}
	toolchain, err := goFor(platform, "env", "GOVERSION", "GOROOT")
	if err != nil {
		return nil, err
	}
	version, root, _ := strings.Cut(strings.TrimSpace(toolchain), "\n")
	// folders has, for each module, the folders to look in by their paths inside it.
	folders := map[string]map[string]string{"Go " + version: {".": root}}
	for line := range strings.Lines(listing) {
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(cells) < 4 {
			continue
		}
		module := cells[0] + " " + cells[1]
		if folders[module] == nil {
			folders[module] = map[string]string{}
		}
		// A vendored module has no folder of its own to ask for, so its top is found from its packages.
		for inner, dir := filepath.Clean("."+strings.TrimPrefix(cells[2], cells[0])), cells[3]; folders[module][inner] == ""; inner, dir = filepath.Dir(inner), filepath.Dir(dir) {
			folders[module][inner] = dir
		}
	}

	text := bytes.NewBufferString("Rackcast includes the following software, each under its own terms.\n")
	for _, module := range slices.Sorted(maps.Keys(folders)) {
		before := text.Len()
		for _, inner := range slices.Sorted(maps.Keys(folders[module])) {
			entries, err := os.ReadDir(folders[module][inner])
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if entry.IsDir() || !legalFile.MatchString(entry.Name()) || filepath.Ext(entry.Name()) == ".go" {
					continue
				}
				terms, err := os.ReadFile(filepath.Join(folders[module][inner], entry.Name()))
				if err != nil {
					return nil, err
				}
				fmt.Fprintf(text, "\n==== %s: %s ====\n\n%s\n", module, filepath.Join(inner, entry.Name()), bytes.TrimSpace(terms))
			}
		}
		if text.Len() == before {
			return nil, fmt.Errorf("%s has no licence file", module)
		}
	}
	return text.Bytes(), nil
}
