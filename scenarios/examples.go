package scenarios

import (
	"embed"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
)

//go:embed examples/*.yaml
var examples embed.FS

// Examples returns the names of the embedded scenarios.
func Examples() []string {
	files, _ := examples.ReadDir("examples") // The folder is embedded.
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".yaml")
	}
	return names
}

// Example returns an embedded scenario. Paths that overrides give it are relative to the working directory.
func Example(name string) (Source, error) {
	text, err := examples.ReadFile("examples/" + name + ".yaml")
	if err != nil {
		return Source{}, problem.Newf("%s", problem.Unknown("example", name, Examples()))
	}
	return Source{Path: name + ".yaml", Text: text}, nil
}
