package cli_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var fence = regexp.MustCompile("(?s)```(sh|text)\n(.*?)```")

// TestThePagesCommandsWork runs the sh blocks of some pages, in a folder for each page. A command must succeed, or fail
// if it ends in "# Exits with 1.". A text block must be how the output of the command before it starts; UPDATE=1 rewrites those.
func TestThePagesCommandsWork(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/questions/*.md")
	for _, path := range append(pages, "../../docs/studies.md", "../../docs/gate.md", "../../docs/plan.md", "../../docs/explain.md") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			page, err := os.ReadFile(path)
			if err != nil || !fence.Match(page) {
				t.Fatalf("no commands: %v", err)
			}
			dir, output := t.TempDir(), ""
			updated := fence.ReplaceAllStringFunc(string(page), func(block string) string {
				parts := fence.FindStringSubmatch(block)
				if parts[1] == "sh" {
					for line := range strings.Lines(strings.ReplaceAll(parts[2], "\\\n", "")) {
						output = shell(t, dir, line)
					}
					return block
				}
				lines := strings.SplitAfter(output, "\n")
				start := strings.Join(lines[:min(len(lines), strings.Count(parts[2], "\n"))], "")
				if start != parts[2] && os.Getenv("UPDATE") == "" {
					t.Errorf("the page shows\n%s\nbut the output starts\n%s\nIf that is right, run with UPDATE=1 and check the prose.", parts[2], start)
				}
				return "```text\n" + start + "```"
			})
			if updated != string(page) && !t.Failed() {
				if err := os.WriteFile(path, []byte(updated), 0o666); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

// shell finds rackcast on the path that TestMain has set.
func shell(t *testing.T, dir, line string) string {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), "sh", "-c", line)
	command.Dir, command.Stdout, command.Stderr = dir, &stdout, &stderr
	err := command.Run()
	if want := strings.Count(line, "# Exits with 1."); command.ProcessState.ExitCode() != want {
		t.Fatalf("%s: %v, want the status %d\n%s%s", line, err, want, &stdout, &stderr)
	}
	return stdout.String()
}
