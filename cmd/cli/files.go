package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/rackcast/rackcast/internal/problem"
)

func forceFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("force", false, "replace the file if it exists")
}

// writeNew writes a file whole or not at all, and over another only if forced.
func writeNew(path string, force bool, fill func(io.Writer) error) (err error) {
	if err := checkNew(path, force); err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Cleanup()) }()
	if err := fill(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func checkNew(path string, force bool) error {
	if _, err := os.Lstat(path); err == nil && !force {
		return problem.Problem{File: path, Message: "already exists; choose another name, or pass --force to replace it"}
	}
	return nil
}

func isYAML(path string) bool {
	extension := filepath.Ext(path)
	return extension == ".yaml" || extension == ".yml"
}
