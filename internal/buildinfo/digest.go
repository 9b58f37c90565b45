package buildinfo

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// Digest returns a hash of the running program's file. Unlike the version, it changes with every edit, a plugin's too.
var Digest = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // It was only read.
	hash := xxhash.New()
	size, err := io.Copy(hash, file)
	return fmt.Sprintf("%x-%x", size, hash.Sum64()), err
})
