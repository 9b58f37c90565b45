package scenarios

import (
	"embed"
	"io/fs"
	"path"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
)

// An example is a scenario, and perhaps a folder of the same name with its manifests.
//
//go:embed examples
var examples embed.FS

// Examples returns the names of the embedded scenarios.
func Examples() []string {
	names, _ := fs.Glob(examples, "examples/*.yaml") // The pattern is valid.
	for i, name := range names {
		names[i] = strings.TrimSuffix(path.Base(name), ".yaml")
	}
	return names
}

// Example returns an embedded scenario. Paths that overrides give it are relative to the working directory.
func Example(name string) (Source, error) {
	text, err := examples.ReadFile("examples/" + name + ".yaml")
	if err != nil {
		return Source{}, problem.Newf("%s", problem.Unknown("example", name, Examples()))
	}
	source := Source{Path: name + ".yaml", Text: text, Manifests: map[string][]byte{}}
	files, _ := examples.ReadDir("examples/" + name) // Most have no such folder.
	for _, file := range files {
		source.Manifests[file.Name()], _ = examples.ReadFile(path.Join("examples", name, file.Name()))
	}
	return source, nil
}
