package cli

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress shows the stage that a command is in. It is nil, and does nothing, unless stderr is a terminal.
type progress struct {
	out            io.Writer
	bar            *progressbar.ProgressBar
	done, stepSize int
}

func startProgress(stderr io.Writer, stage string) *progress {
	if file, ok := stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	p := &progress{out: stderr}
	p.spin(stage)
	return p
}

// spin begins a stage of unknown length.
func (p *progress) spin(stage string) { p.count(stage, -1) }

// count begins a stage of so many steps, with a bar and the time left.
func (p *progress) count(stage string, steps int) {
	if p == nil {
		return
	}
	p.stop()
	p.done, p.stepSize = 0, max(1, steps/1000)
	p.bar = progressbar.NewOptions(steps,
		progressbar.OptionSetWriter(p.out),
		progressbar.OptionSetDescription(stage),
		progressbar.OptionSetPredictTime(true),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)
}

// Errors in drawing a bar are no reason to stop the work, so they are dropped.

func (p *progress) step() {
	if p == nil {
		return
	}
	if p.done++; p.done%p.stepSize == 0 {
		_ = p.bar.Set(p.done)
	}
}

// runs shows a study's runs, whose total grows if it works in rounds.
func (p *progress) runs(done, total int) {
	if p == nil {
		return
	}
	if p.bar.GetMax() != total+1 { // The one more keeps the bar from ending between rounds.
		if p.done == 0 {
			p.count("Simulating", total+1)
		}
		p.bar.ChangeMax(total + 1)
	}
	p.done = done
	_ = p.bar.Set(done)
}

// clear makes room for a line of text. The bar comes back at its next step.
func (p *progress) clear() {
	if p != nil {
		_ = p.bar.Clear()
	}
}

func (p *progress) stop() {
	if p != nil && p.bar != nil {
		_ = p.bar.Finish()
		_ = p.bar.Clear()
	}
}
