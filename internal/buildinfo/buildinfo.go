// Package buildinfo says which build of Rackcast this is.
package buildinfo

import (
	"runtime/debug"
	"strings"
	"sync"
)

const module = "github.com/rackcast/rackcast"

// Version returns the version that the Go toolchain stamped on Rackcast's module, which
// need not be the main one, or "devel" if there is none.
func Version() string { return version() }

// version is worked out once, since every run records it.
var version = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, built := range append(info.Deps, &info.Main) {
			if built.Path == module && built.Version != "" && built.Version != "(devel)" {
				return built.Version
			}
		}
	}
	return "devel"
})

// Release names the source of the whole program, which is the same on every platform.
// It is empty unless the program was built from a commit, with nothing edited or replaced.
func Release() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || !strings.HasPrefix(info.Main.Version, "v") || strings.HasSuffix(info.Main.Version, "+dirty") {
		return ""
	}
	for _, built := range info.Deps {
		if built.Replace != nil {
			return ""
		}
	}
	return info.Path + "@" + info.Main.Version
}
