//go:build realdata

package serving_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/rackcast/rackcast/models/serving"
	"github.com/rackcast/rackcast/models/units"
)

// azure returns a log on replicas that prefill 20,000 tokens a second, and decode 50 for a request that is alone.
func azure(t *testing.T, name string) (requests []*arrival, mix []serving.Request, times []units.Time) {
	file, err := os.Open(filepath.Join(os.Getenv("RACKCAST_DATA"), "inference/azure-llm-2023/AzureLLMInferenceTrace_"+name+".csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	start, _ := time.Parse(time.DateTime, rows[1][0])
	for _, row := range rows[1:] {
		at, _ := time.Parse(time.DateTime, row[0])
		prompt, _ := strconv.ParseFloat(row[1], 64)
		output, _ := strconv.ParseFloat(row[2], 64)
		mix, times = append(mix, serving.Request{Prefill: prompt / 20_000, Decode: output / 50}), append(times, units.Time(at.Sub(start).Microseconds()))
		requests = append(requests, &arrival{at: at.Sub(start).Seconds(), Request: mix[len(mix)-1]})
	}
	return requests, mix, times
}

// The code log comes in bursts that are shorter than its long requests. The model keeps a burst's pace for the whole of a request, so there it errs high.
func TestAzureIsNearTheTwin(t *testing.T) {
	for name, most := range map[string]float64{"conv": 0.1, "code": 0.7} {
		for _, replicas := range []int{1, 2, 3, 4, 8} {
			requests, mix, times := azure(t, name)
			s, c := serving.Server{Slots: 32, Crowding: 2, Timeout: 1000}, serving.Capacity{Decode: pool(replicas)}
			s.SetMix(mix)
			steps, end := s.Count(times, mix)
			latency, first, _ := compare(&s, c, requests, steps, end, serving.LogMemory)
			t.Logf("%s on %d, at %.2f: latency %+.3f, first token %+.2f", name, replicas, float64(len(mix))/end.Seconds()/s.Throughput(c), latency, first)
			if slices.Min(latency) < -0.11 || slices.Max(latency) > most {
				t.Errorf("%s on %d is further off than the manual says", name, replicas)
			}
		}
	}
}
