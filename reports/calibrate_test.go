package reports

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/scenarios/study/calibrate"
)

// calibrationOf has 200 jobs that never meet, which were recorded with the given waits.
func calibrationOf(t *testing.T, wait func(job int) int) *calibrate.Calibration {
	csv, dir := []byte("submit,duration,gpus,start\n"), t.TempDir()
	for i := range 200 {
		csv = fmt.Appendf(csv, "%d,60,1,%d\n", i*3600, i*3600+wait(i))
	}
	if err := os.WriteFile(filepath.Join(dir, "jobs.csv"), csv, 0o600); err != nil {
		t.Fatal(err)
	}
	text := fmt.Appendf(nil, "name: %q\nfleet: [{nodes: 1, gpu: H100}]\nworkload: [{trace: jobs.csv}]", "<b>mine</b>")
	return must(calibrate.Run(t.Context(), calibrate.Request{Source: scenarios.Source{Path: filepath.Join(dir, "s.yaml"), Text: text}, Policies: newRunner().Policies}))
}

func TestCalibrationSaysWhatTheReplayDoesNotExplain(t *testing.T) {
	for want, wait := range map[string]func(int) int{
		"are reproduced to within 15%: the mean is 0 s against 0 s": func(int) int { return 0 },
		"The replay gives 0% of the simulated waiting":              func(i int) int { return i % 2 * 1000 },
		"are not reproduced to within 15%":                          func(i int) int { return (1 - i/100) * 1000 },
		"For 100% of the held-out waiting, enough GPUs were free":   func(i int) int { return i / 100 * 1000 },
	} {
		c, text := calibrationOf(t, wait), new(strings.Builder)
		if err := Calibration(text, c); err != nil {
			t.Fatal(err)
		}
		html := string(must(RenderCalibration(c))[0].Data)
		if !strings.Contains(strings.Join(strings.Fields(text.String()), " "), want) || !strings.Contains(html, want) || strings.Contains(html, "<b>mine") || strings.Contains(html+text.String(), "NaN") {
			t.Errorf("no %q, or a fault, in the page or in\n%s", want, text)
		}
	}
}
