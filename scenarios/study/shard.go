package study

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/sim/results"
)

// Shard is one of so many shares of a study, from 0.
type Shard struct{ Index, Count int }

// ParseShard reads one such as 0/8.
func ParseShard(text string) (Shard, error) {
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(before)
	count, countErr := strconv.Atoi(after)
	if indexErr != nil || countErr != nil || index < 0 || index >= count {
		return Shard{}, problem.Problem{Field: "--shard", Message: strconv.Quote(text) + " is not a share such as 0/8, which counts from 0 to 7"}
	}
	return Shard{index, count}, nil
}

// deal returns the shard of each run, out of so many.
func deal(runs []Run, count int) []int {
	variants := map[*Variant]int{}
	for _, run := range runs {
		if _, met := variants[run.Variant]; !met {
			variants[run.Variant] = len(variants)
		}
	}
	shards := make([]int, len(runs))
	for i, run := range runs {
		// Whole variants are dealt out if there are enough to go round evenly, so that each is outlined once.
		if shards[i] = i % count; len(variants)/4 >= count {
			shards[i] = variants[run.Variant] % count
		}
	}
	return shards
}

// Of returns the shard's runs. The shards of one count have each run once between them.
func (s Shard) Of(runs []Run) (own []Run) {
	for i, shard := range deal(runs, s.Count) {
		if shard == s.Index {
			own = append(own, runs[i])
		}
	}
	return own
}

// ErrStopped ends a study whose Dispatch has done all that was wanted of it. The study has no result.
var ErrStopped = errors.New("the study was stopped before its results")

// Share is a Dispatch that runs one shard of a study's first round into the store, and then stops the study.
type Share struct {
	Shard
	// Runs counts the shard's runs, and Total those of the round.
	Runs, Total int
}

// Dispatch implements Runner's.
func (s *Share) Dispatch(ctx context.Context, runner *Runner, round []Run) error {
	own := s.Of(round)
	s.Runs, s.Total = len(own), len(round)
	if err := runner.each(ctx, own, func(int, *results.Summary) {}); err != nil {
		return err
	}
	return ErrStopped
}
