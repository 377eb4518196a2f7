package main

import (
	"fmt"
	"math"
	"os"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/harness"
)

// newProgress returns a bar for a terminal, and plain lines for anything else.
func newProgress(out *os.File) harness.Progress {
	lines := &progressLines{out: out}
	if term.IsTerminal(int(out.Fd())) {
		return &progressBar{progressLines: lines}
	}
	return lines
}

const lineEvery = 5 * time.Second

type progressLines struct {
	out      *os.File
	title    string
	lastLine time.Time
}

func (p *progressLines) Begin(title string) {
	p.title, p.lastLine = escape.Controls(title), time.Now()
	fmt.Fprintln(p.out, p.title)
}

func (p *progressLines) Advance(done float64) {
	if time.Since(p.lastLine) >= lineEvery {
		p.lastLine = time.Now()
		fmt.Fprintf(p.out, "%s: %.0f%%\n", p.title, math.Floor(100*done))
	}
}

func (p *progressLines) End() {}

func (p *progressLines) Warn(message string) { printLine(p.out, "warning: %s", message) }

const barSteps = 1000

type progressBar struct {
	*progressLines
	display *mpb.Progress
	bar     *mpb.Bar
}

func (p *progressBar) Begin(title string) { p.title = escape.Controls(title) }

// Advance creates the bar on first use, so that quick work shows none.
func (p *progressBar) Advance(done float64) {
	if p.display == nil {
		p.display = mpb.New(mpb.WithOutput(p.out), mpb.WithWidth(30))
		p.bar = p.display.AddBar(barSteps,
			mpb.PrependDecorators(decor.Name(p.title)),
			mpb.AppendDecorators(decor.Percentage(decor.WCSyncSpace), decor.Elapsed(decor.ET_STYLE_GO, decor.WCSyncSpace)))
	}
	p.bar.SetCurrent(min(int64(done*barSteps), barSteps-1))
}

func (p *progressBar) End() {
	if p.display != nil {
		p.bar.Abort(true)
		p.display.Wait()
		p.display = nil
	}
}
