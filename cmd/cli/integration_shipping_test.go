//go:build integration

package cli_test

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const module = "github.com/rackcast/rackcast"

// script runs shell commands in a folder, and returns their stdout.
func script(t *testing.T, dir, text string, env ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.Command("sh", "-euc", text)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", text, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func runsTheExample(t *testing.T, program string) {
	t.Helper()
	dir := t.TempDir()
	output := script(t, dir, `"$PROGRAM" version; "$PROGRAM" run`, "PROGRAM="+program)
	if !strings.Contains(output, "kube-scheduler v1.") || !strings.Contains(output, "Karpenter v1.") || !strings.Contains(textOf(t, dir, "rackcast-results", "report.html"), "</html>") {
		t.Errorf("%s printed\n%s", program, output)
	}
}

// The archive is built with the test's own settings, so that it comes from the build cache. In .ci/run those are a release's.
func TestIntegrationTheArchiveRuns(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	script(t, "../..", `make dist RELEASE_ENV= DIST="$OUT" PLATFORMS=`+runtime.GOOS+"/"+runtime.GOARCH, "OUT="+dir)
	unpacked := filepath.Join(dir, script(t, dir, "sha256sum --quiet -c SHA256SUMS; tar xzf *.tar.gz; basename *.tar.gz .tar.gz"))
	program := filepath.Join(unpacked, "rackcast")
	runsTheExample(t, program)
	if textOf(t, unpacked, "scenario.schema.json") != succeeds(t, "schema") {
		t.Error("the schema is not the program's")
	}
	if file, err := elf.Open(program); err == nil && (file.Section(".symtab") != nil || file.Close() != nil) {
		t.Error("the program is not stripped")
	}
	info, err := buildinfo.ReadFile(program)
	if err != nil || len(info.Deps) < 100 {
		t.Fatalf("its modules are not listed: %v", err)
	}
	notices := textOf(t, unpacked, "THIRD_PARTY_NOTICES.txt")
	for _, linked := range info.Deps {
		if !strings.Contains(notices, "==== "+linked.Path+" "+linked.Version+": ") {
			t.Errorf("%s has no notice", linked.Path)
		}
	}
}

// The working tree becomes a commit of a scratch repository, which git reaches in place of the module's address.
// Every other module comes from the module cache.
func TestIntegrationOtherModulesCanInstallAndImportIt(t *testing.T) {
	t.Parallel()
	repository, bin, plugin := t.TempDir(), t.TempDir(), t.TempDir()
	env := []string{
		"REPOSITORY=" + repository, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		"GOPRIVATE=" + filepath.Dir(module), "GOPROXY=off", "GOSUMDB=off", "GOBIN=" + bin, "PLUGIN=" + plugin,
	}
	commit := script(t, "../..", `go mod download; cp examples/plugin/* "$PLUGIN"; git init -q --bare "$REPOSITORY"
export GIT_DIR="$REPOSITORY" GIT_WORK_TREE="$PWD"
git add .; git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm test; git rev-parse --short=12 HEAD`, "REPOSITORY="+repository, "PLUGIN="+plugin)
	t.Cleanup(func() {
		script(t, bin, `cd "$(go env GOMODCACHE)"; for own in `+module+"@*-"+commit+" cache/download/"+module+"/@v/*-"+commit+`.*; do [ ! -e "$own" ] || { chmod -R u+w "$own"; rm -r "$own"; }; done`)
	})

	script(t, bin, "go install -ldflags=-w "+module+"/cmd/rackcast@"+commit, env...)
	runsTheExample(t, filepath.Join(bin, "rackcast"))
	if version := script(t, bin, "./rackcast version"); !strings.Contains(version, commit) {
		t.Errorf("the version does not name the commit %s: %s", commit, version)
	}

	output := script(t, plugin, "rm *_test.go; go mod init example.com/mine; go get "+module+"/cmd/cli@"+commit+"; go build -ldflags=-w; ./mine run scenario.yaml --no-report --json", env...)
	if !strings.Contains(output, "does not model the plugin KeepWhole") || !strings.Contains(output, `"completed": 1000`) {
		t.Errorf("the plugin did not run:\n%.2000s", output)
	}
}
