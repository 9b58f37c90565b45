package problem

import (
	"errors"
	"fmt"
	"testing"
)

func TestNearest(t *testing.T) {
	names := []string{"fifo", "backfill", "sjf", "best-fit"}
	for typed, want := range map[string]string{"FIFO": "fifo", "fifi": "fifo", "back": "backfill", "bestfit": "best-fit", "volcano": "", "x": "", "": ""} {
		if got := Nearest(typed, names); got != want {
			t.Errorf("nearest to %q is %q, want %q", typed, got, want)
		}
	}
}

func TestAListIsBadInputWithALineForEachProblem(t *testing.T) {
	var list List
	if list.Err() != nil || IsBadInput(errors.New("disk full")) {
		t.Error("no problem was taken for bad input")
	}
	list.Addf("seed", "is %s", "odd")
	list = append(list, Problem{"a.csv", 3, "gpus", Unknown("size", "tow", []string{"one", "two"})})
	want := "seed: is odd\na.csv:3: gpus: unknown size \"tow\" (did you mean \"two\"?); valid: one, two"
	if err := list.Err(); err.Error() != want || !IsBadInput(fmt.Errorf("loading: %w", err)) {
		t.Errorf("got %q, want %q", err, want)
	}
}
