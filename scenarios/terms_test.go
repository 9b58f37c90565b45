package scenarios_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim"
	"github.com/rackcast/rackcast/sim/results"
)

// billed returns a run with its bill and cash flow as text, and checks that the books agree with the bill.
func billed(t *testing.T, settings, trace string) (result *results.Result, bill, cash string) {
	t.Helper()
	s, err := loadModelled(t, settings, trace)
	if err == nil {
		result, err = s.Run(t.Context(), nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	var sum units.USD
	for _, c := range result.Bill {
		sum, bill = sum+c.Cost, bill+fmt.Sprintf("%s %s %.2f; ", c.Pool, c.Item, c.Cost)
	}
	for _, p := range result.Payments {
		cash += fmt.Sprintf("%d %s %s %.2f; ", p.Month, p.Pool, p.Item, p.Amount)
	}
	c, b := result.Summary.Cost, result.Summary.Cost.Buckets
	buckets := *b.Useful + *b.Slowdown + *b.Checkpoint + *b.Lost + *b.Startup + *b.Held + *b.Fragmented + *b.Blocked + *b.Idle + *b.Unavailable + *c.Other
	expectNear(t, "the bill, the buckets and showback", []float64{float64(sum), float64(buckets), float64(*result.Summary.Showback.Total)}, 1e-4, float64(*c.Total), float64(*c.Total), float64(*c.Total))
	return result, strings.TrimSuffix(bill, "; "), strings.TrimSuffix(cash, "; ")
}

func TestSpotBillsByHand(t *testing.T) {
	// Ticks are of half an hour. Nodes can be had for 1.5 h at $10, then 0.5 h at $30, then 0.5 h at $20, with gaps of 0.5 h, in a period of 3.5 h.
	trace := fileOf(t, `{"metadata": {"gap_seconds": 1800}, "data": [1, 1, 1, 0, 1, 0, 1], "prices": [10, 10, 10, 99, 30, 99, 20]}`)
	for _, test := range []struct{ name, window, pool, cloud, want string }{
		{"with no cloud, each second at its price", "horizon: 3.5h", "", "", "a nodes 40.00"},
		{"aws gives back the short life", "horizon: 3.5h", "", "aws", "a nodes 40.00; a interruption credit -15.00"},
		{"gcp does not", "horizon: 3.5h", "", "gcp", "a nodes 40.00"},
		{"prices repeat", "horizon: 7h", "", "aws", "a nodes 80.00; a interruption credit -30.00"},
		{"only the window's part is given back", "warmup: 135m\nhorizon: 3.5h", "", "aws", "a nodes 17.50; a interruption credit -7.50"},
		{"the pool's price wins", "horizon: 3.5h", "price: 2", "aws", "a nodes 5.00; a interruption credit -1.00"},
		{"and so do its rules", "horizon: 3.5h", "billing: {free_within: 0s, minimum: 1h}", "aws", "a nodes 40.00; a minimum 15.00"},
	} {
		_, bill, _ := billed(t, fmt.Sprintf("%s\nfleet: [{name: a, nodes: 1, boot: 0s, gpu: H100, capacity: spot, %s}]\nmodels: {spot: {trace: %q, one_means: available, notice: 0s, cloud: %q}}",
			test.window, test.pool, trace, test.cloud), fmt.Sprintf(oneJob, "1m", 8))
		if bill != test.want {
			t.Errorf("%s: %s", test.name, bill)
		}
	}
}

func TestShortLivesPayTheirCloudsMinimum(t *testing.T) {
	// The node lives for 30 s: a job of 10, and 20 until it has been unneeded for long enough.
	for instance, want := range map[string]string{
		"p5.48xlarge": "a nodes 3.00; a minimum 3.00", "a3-highgpu-8g": "a nodes 3.00; a minimum 3.00", "Standard_ND96isr_H100_v5": "a nodes 3.00; a minimum 27.00",
	} {
		_, bill, _ := billed(t, "horizon: 1h\nfleet: [{name: a, max: 1, boot: 0s, price: 360, instance: "+instance+"}]\n"+
			"policy: {autoscaler: cluster-autoscaler, scaling: {unneeded: 20s, delay_after_add: 0s}}", fmt.Sprintf(oneJob, "10s", 8))
		if bill != want {
			t.Errorf("%s: %s", instance, bill)
		}
	}
}

func TestPricesFromAFileChangeOverTime(t *testing.T) {
	result, bill, cash := billed(t, fmt.Sprintf("horizon: 1000h\nprices: %q\nfleet: [{name: a, nodes: 2, gpu: H100}]", tableOf(t, "pool,at,price\na,700h,3\na,0,1\na,1100h,10\n")), fmt.Sprintf(oneJob, "1200h", 8))
	if drain := *result.Summary.Drain.Cost.Total; bill != "a nodes 3200.00" || cash != "1 a running 1580.00; 2 a running 1620.00" || drain != 2*(100*3+100*10) {
		t.Errorf("%s\n%s\nand $%v in the drain", bill, cash, drain)
	}
}

func TestTermsDeliveriesAndCashByHand(t *testing.T) {
	// The job needs both of the reserved nodes and the owned one, which comes half-way through the second month.
	result, bill, cash := billed(t, `horizon: 2190h
fleet:
  - {name: own, nodes: 1, gpu: H100, delivered: 1095h, own: {purchase: 87600, life: 1y, kw: 10, pue: 1, price_per_kwh: 0.10, hosting: 730}}
  - {name: kept, nodes: 2, gpu: H100, term: 1y, upfront: 43800, price: 15}
  - {name: block, nodes: 1, gpu: T4, gpus: 1, term: 100h, price: 1}`, fmt.Sprintf(oneJob, "219h", 24))
	if want := "own depreciation 10950.00; own power 1095.00; own hosting 1095.00; kept nodes 65700.00; kept upfront 21900.00; block nodes 100.00"; bill != want {
		t.Errorf("the bill is %s", bill)
	}
	if want := "1 kept upfront 87600.00; 1 kept running 21900.00; 1 block running 100.00; 2 own purchase 87600.00; 2 own running 730.00; 2 kept running 21900.00; " +
		"3 own running 1460.00; 3 kept running 21900.00"; cash != want {
		t.Errorf("the cash flow is %s", cash)
	}
	s := &result.Summary
	if got, want := s.Commitments["kept"], (results.Commitment{Total: 350400, Unused: 78840, Owed: 197100}); got != want || *s.Wait.Max != 1095*3600 {
		t.Errorf("the commitment is %+v, and the job waited %v s", got, *s.Wait.Max)
	}
	expectNear(t, "cost per useful GPU-hour", []float64{float64(*s.Cost.PerUsefulGPUHour)}, 1e-9, 100840.0/(219*24))
}

func TestAJobMovesWhenATermEnds(t *testing.T) {
	took, s := modelled(t, "fleet: [{name: a, nodes: 1, gpu: H100, term: 2h}, {name: b, nodes: 1, gpu: H100, delivered: 1h}]", fmt.Sprintf(oneJob, "3h", 8))
	expectNear(t, "minutes taken, and in each pool", []float64{took[0] / 60, nodeMinutes(s, "a"), nodeMinutes(s, "b")}, 1e-6, 300.5, 120.5, 240.5)
}

func TestSpotFollowsATraceOfNodes(t *testing.T) {
	for name, trace := range map[string]string{
		"events": "0,add,a\n0,add,b\n0,add,c\n600000,remove,b\n600000,remove,a\n1200000,add,d\n3600000,remove,c\n",
		"counts": "\ufeff2021-12-11, 11:00:00, 3\r\n2021-12-11, 11:10:00, 1\r\n2021-12-11, 11:20:00, 2\r\n2021-12-11, 12:00:00, 1\r\n",
	} {
		for fleet, want := range map[string][]float64{"nodes: 3": {30 + 10 + 80, 3}, "nodes: 2": {20 + 10 + 80, 2}, "max: 9": {30 + 10 + 80, 3}} {
			_, s := modelled(t, fmt.Sprintf("horizon: 1h\ndrain: 0s\nfleet: [{name: a, %s, boot: 0s, gpu: H100, capacity: spot}]\npolicy: {autoscaler: cluster-autoscaler}\nmodels: {spot: {trace: %q, notice: 0s}}", fleet, tableOf(t, trace)),
				"submit,duration,gpus\n"+strings.Repeat("0,9h,8\n", 9))
			expectNear(t, name+", "+fleet, []float64{nodeMinutes(s, "a"), float64(s.Spot.Count)}, 1e-6, want...)
		}
	}
}

func TestAnIdleYearWakesNobody(t *testing.T) {
	instants := func(horizon string) (count int) {
		s := loadedFleet(t, "horizon: "+horizon+"\nfleet: [{nodes: 0, max: 1000, gpu: H100, price: 30}, {name: cpu, nodes: 1, max: 3, cpu: 8, price: 1}]\npolicy: {autoscaler: cluster-autoscaler}")
		if _, err := s.Watch(t.Context(), scenarios.Watcher{Elapsed: func(sim.Period, units.Time, units.Time, *sim.Gauges) { count++ }}); err != nil {
			t.Fatal(err)
		}
		return count
	}
	// One node is launched, runs the one job and goes. Scanning every ten seconds would make three million.
	if day, year := instants("1d"), instants("1y"); year != day || year > 10 {
		t.Errorf("%d instants in a day, and %d in a year", day, year)
	}
}

func TestBadTermsAreExplained(t *testing.T) {
	traced := func(text string) string {
		return fmt.Sprintf("fleet: [{nodes: 1, gpu: H100, capacity: spot}]\nmodels: {spot: {trace: %q}}", tableOf(t, text))
	}
	expectRefusals(t, map[string]string{
		"fleet: [{nodes: 1, gpu: H100, term: 1}]":                                      "under an hour",
		"fleet: [{nodes: 1, gpu: H100, term: 1y, capacity: spot}]":                     "goes with capacity: reserved",
		"fleet: [{nodes: 1, gpu: H100, upfront: 5}]":                                   "needs a term",
		"fleet: [{nodes: 1, max: 2, gpu: H100, delivered: 1d}]":                        "a fixed number of nodes",
		"fleet: [{nodes: 2, gpu: H100, delivered: 1d}]\nmodels: {faults: {spares: 1}}": "before pool h100 is delivered",
		traced("5,add,a\n1,add,b\n"):                                                   "line 2 is earlier",
		traced("0,add,a\n1,remove,b\n"):                                                `removes one that is not: "b"`,
		traced("time,event,node\n"):                                                    "line 1 is like neither",
		traced(""):                                                                     "never has a node",
	})
}
