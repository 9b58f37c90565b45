// Package buildinfo says which build of Rackcast this is.
package buildinfo

import "runtime/debug"

const module = "github.com/rackcast/rackcast"

// Version returns the version that the Go toolchain stamped on Rackcast's module, which
// need not be the main one, or "devel" if there is none.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, built := range append(info.Deps, &info.Main) {
			if built.Path == module && built.Version != "" && built.Version != "(devel)" {
				return built.Version
			}
		}
	}
	return "devel"
}
