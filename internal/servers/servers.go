// Package servers starts real programs on loopback for integration tests, and stops each when its test ends.
// They are found on the PATH, where .ci/run puts them. One that is missing fails the test.
package servers

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// startLimit is generous, since tests share their machine.
const startLimit = 3 * time.Minute

// Address returns a free port of the loopback interface, as host:port.
func Address(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	return listener.Addr().String()
}

// Run runs a program to its end and returns what it printed.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
	return string(output)
}

// Start runs a program until the test ends, and returns once ready holds.
func Start(t testing.TB, ready func() bool, program string, args ...string) {
	t.Helper()
	dir := t.TempDir()
	log, err := os.Create(filepath.Join(dir, "log"))
	check(t, err)
	command := exec.Command(program, args...)
	command.Dir, command.Stdout, command.Stderr = dir, log, log
	check(t, command.Start())
	ended := make(chan struct{})
	go func() {
		_ = command.Wait() // It is killed, or its log says why it ended.
		close(ended)
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill() // It may have ended already.
		<-ended
		check(t, log.Close())
	})
	for deadline := time.After(startLimit); !ready(); {
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-ended:
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not become ready:\n%s", program, output[max(0, len(output)-4000):])
	}
}

// Answers returns a test of whether a URL answers a GET with success.
func Answers(client *http.Client, url string) func() bool {
	return func() bool {
		response, err := client.Get(url)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
}

// File writes a file that lasts as long as the test, and returns its path.
func File(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Prometheus starts a server that scrapes nothing and holds the samples of some OpenMetrics text. It returns its URL.
func Prometheus(t testing.TB, samples string) string {
	t.Helper()
	data, address := t.TempDir(), Address(t)
	Run(t, "promtool", "tsdb", "create-blocks-from", "openmetrics", File(t, "samples.txt", samples+"# EOF\n"), data)
	Start(t, Answers(http.DefaultClient, "http://"+address+"/-/ready"), "prometheus", "--config.file="+File(t, "prometheus.yaml", "{}"),
		"--storage.tsdb.path="+data, "--storage.tsdb.retention.time=100y", "--web.listen-address="+address)
	return "http://" + address
}
