package buildinfo

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The edit keeps the program's size and lies far past its head, so only the build ID or the whole file can tell.
func TestAnEditChangesTheDigest(t *testing.T) {
	dir := t.TempDir()
	source, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "program")
	for _, linking := range []string{"-s -w", "-s -w -buildid= -B none"} {
		var digests []string
		for _, word := range []string{"one", "two", "one"} {
			if err := os.WriteFile(source, []byte(`package main; func main() { println("`+word+`") }`), 0o666); err != nil {
				t.Fatal(err)
			}
			if output, err := exec.Command("go", "build", "-ldflags", linking, "-o", program, source).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			digest, err := digestOf(program)
			if err != nil {
				t.Fatal(err)
			}
			digests = append(digests, digest)
		}
		if digests[0] == digests[1] || digests[0] != digests[2] {
			t.Errorf("linked with %s, a program, an edit and the first again have the digests %q", linking, digests)
		}
	}
}
