package study

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/rackcast/rackcast/internal/problem"
	"github.com/rackcast/rackcast/policies"
	"github.com/rackcast/rackcast/scenarios"
	"github.com/rackcast/rackcast/sim/results"
)

// The upstream engines keep state in package variables, so each of their runs gets a process of its own.

type childRequest struct {
	Source    scenarios.Source
	Replicate int
	Key       string
}

type childReply struct {
	Summary  *results.Summary
	Error    string
	BadInput bool
}

// delegate has a child process simulate a run.
func (r *Runner) delegate(ctx context.Context, run Run, key string) (*results.Summary, error) {
	source, err := r.cache.Freeze(run.Variant.Source)
	if err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	child := exec.CommandContext(ctx, r.Child[0], r.Child[1:]...)
	child.Stdout, child.Stderr = &stdout, &stderr
	stdin, err := child.StdinPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return nil, err
	}
	var reply childReply
	if err = errors.Join(gob.NewEncoder(stdin).Encode(childRequest{source, run.Replicate, key}), child.Wait()); err == nil {
		err = json.Unmarshal(stdout.Bytes(), &reply)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fmt.Errorf("its process failed: %s: %.4000s", strings.ReplaceAll(err.Error(), "\n", "; "), stderr.Bytes())
	case reply.BadInput:
		return nil, problem.Newf("%s", reply.Error)
	case reply.Summary == nil:
		return nil, errors.New(reply.Error)
	}
	return reply.Summary, nil
}

// Serve simulates the one run that a Runner asks of its child. It gives up when in closes, so that it does not outlive its parent.
func Serve(ctx context.Context, table policies.Table, in io.Reader, out io.Writer) error {
	var request childRequest
	if err := gob.NewDecoder(in).Decode(&request); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, in) // However it ends, the parent is gone.
		stop()
	}()
	var reply childReply
	runner := Runner{Policies: table}
	summary, err := runner.simulate(ctx, Run{&Variant{Source: request.Source}, request.Replicate}, request.Key)
	if reply.Summary = summary; err != nil {
		reply.Error, reply.BadInput = err.Error(), problem.IsBadInput(err)
	}
	return json.NewEncoder(out).Encode(reply)
}
