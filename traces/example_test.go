package traces_test

import (
	"fmt"
	"log"

	"github.com/rackcast/rackcast/models/units"
	"github.com/rackcast/rackcast/traces"
)

// Jobs from any source become a table, in order of submission.
func ExampleMake() {
	job := func(id string, submit units.Time, after ...string) traces.Record {
		return traces.Record{
			ID: id, Submit: submit, Duration: units.Hour, Start: units.Unknown, Limit: units.Unknown,
			Request: &traces.Request{GPUs: 8 * units.Whole}, After: after,
		}
	}
	table, err := traces.Make([]traces.Record{job("evaluate", units.Minute, "train"), job("train", 0)}, nil)
	if err != nil {
		log.Fatal(err)
	}
	for row := range table.Len() {
		fmt.Println(table.ID(row), table.Submit(row).Seconds(), table.After(row))
	}
	// Output:
	// train 0 []
	// evaluate 60 [train]
}
