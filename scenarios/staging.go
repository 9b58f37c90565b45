package scenarios

import (
	"path/filepath"
	"strings"
)

// files returns the paths of the files and folders that were read, apart from the scenario itself.
func (l *loader) files() []string {
	paths := make([]string, len(l.named))
	for i, name := range l.named {
		paths[i] = l.resolve(name)
	}
	return append(paths, l.manifests.Met...)
}

// staged returns where a file is found under the source's Root.
func (s *Source) staged(path string) string {
	if s.Root == "" || !filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Root, path)
}

// unstage makes a scenario that was read from copies speak of the originals, so that its results are theirs.
func (l *loader) unstage(s *Scenario) {
	if l.source.Root == "" {
		return
	}
	original := strings.NewReplacer(l.source.Root, "").Replace
	for i, remark := range s.Inputs.Remarks {
		s.Inputs.Remarks[i] = original(remark)
	}
	for i := range s.Inputs.Assumptions {
		assumption := &s.Inputs.Assumptions[i]
		assumption.Value, assumption.Source = original(assumption.Value), original(assumption.Source)
	}
}
