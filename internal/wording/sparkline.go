package wording

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/drover/drover/internal/blocks"
	"github.com/drover/drover/internal/escape"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/text"
	"github.com/drover/drover/reports/document"
	"github.com/drover/drover/reports/metrics"
)

const (
	mostBars     = 60
	barsPerLabel = 10
	// Above this ratio of the tallest bar to the usual one, a linear scale would flatten all but the tallest.
	steepRatio = 10
)

// loadChart draws each policy's load on the upstreams as a sparkline, all on one scale and time axis.
// A bar is the busiest tenth of a second in its stretch, so that no spike is averaged away.
func loadChart(s *document.Scenario) blocks.Table {
	drawn := slicex.Filter(s.EachPolicy(), func(p *document.Policy) bool { return p.Timeline != nil })
	axis := newTimeAxis(drawn, s.Duration, roomForBars(s))
	bars := slicex.Map(drawn, func(p *document.Policy) []float64 { return axis.bars(p.Timeline) })
	busy := slices.Sorted(slices.Values(slicex.Filter(slices.Concat(bars...), func(rate float64) bool { return rate > 0 })))
	if len(busy) == 0 {
		return blocks.Table{}
	}
	top, power, scale := busy[len(busy)-1], 1.0, ""
	if top > steepRatio*busy[len(busy)/2] {
		power, scale = 0.5, "square-root scale"
	}
	clock := timeText
	if wall := wallClockOf(s); wall != nil {
		clock = wall.text
	}
	table := blocks.Table{
		Title:   "Upstream load (" + text.Join(", ", "█ is about "+metrics.PerSecond.Format(twoDigits(metrics.Value(top))), scale, timeText(axis.bar)+" a bar", text.If(s.Runs > 1, "first run")) + ")",
		Columns: slices.Concat(policyColumns(), blocks.Figures(axis.labels(clock), "peak_rps"), blocks.Words("verdict")), Labels: 1,
	}
	for i, p := range drawn {
		line := blocks.Sparkline(slicex.Map(bars[i], func(rate float64) float64 { return math.Pow(rate/top, power) }))
		verdict := cmp.Or(text.Join(", ", verdictWords(p)...), blocks.Blank)
		table.Add(blocks.Cells(p.Name, line), []blocks.Cell{figureCell(p, metrics.PeakRPS.Ref()), {Text: verdict}})
	}
	if marks, legend := axis.disturbances(s.Windows); legend != "" {
		table.Add([]blocks.Cell{{}, {Text: marks}, {}, {}})
		table.Legend = legend
	}
	return table
}

// roomForBars is what the names, peaks and verdicts leave of a line.
func roomForBars(s *document.Scenario) int {
	name, peak, verdict := len("policy"), len(metrics.PeakRPS), len("verdict")
	for _, p := range s.EachPolicy() {
		name, peak = max(name, text.Width(escape.Controls(p.Name))), max(peak, len(figureText(p, metrics.PeakRPS)))
		verdict = max(verdict, len(text.Join(", ", verdictWords(p)...)))
	}
	return max(barsPerLabel, min(mostBars, blocks.SparklineRoom(name, peak, verdict)))
}

// timeAxis is count bars of equal length, in seconds.
type timeAxis struct {
	bar   float64
	count int
}

// newTimeAxis runs to the end of the load or to the last attempt, whichever is later.
func newTimeAxis(policies []*document.Policy, duration float64, room int) timeAxis {
	var step, end float64
	for _, p := range policies {
		t := p.Timeline
		step, end = max(step, t.Step), max(end, min(duration, t.Step*float64(len(t.Calls))))
		for i, rate := range peaks(t) {
			if rate > 0 {
				end = max(end, t.Step*float64(i+1))
			}
		}
	}
	if end == 0 {
		return timeAxis{}
	}
	// A bar is whole steps, or a spike would be drawn twice.
	bar := step * max(1, wholeUp(end/step/float64(room)))
	return timeAxis{bar: bar, count: int(max(1, wholeUp(end/bar)))}
}

// wholeUp rounds up, but not for the error in the last binary digits.
func wholeUp(x float64) float64 { return math.Ceil(x - 1e-9) }

// peaks gives each step's busiest tenth of a second, added up over the upstreams.
func peaks(t *metrics.Timeline) []float64 {
	sums := make([]float64, len(t.Calls))
	for _, name := range slicex.SortedKeys(t.Upstreams) {
		for step, rate := range t.Upstreams[name].PeakRPS {
			sums[step] += float64(rate)
		}
	}
	return sums
}

// barAt is count for any time past the end.
func (a timeAxis) barAt(seconds float64) int {
	return int(min(max(0, seconds/a.bar+1e-9), float64(a.count)))
}

func (a timeAxis) bars(t *metrics.Timeline) []float64 {
	if a.count == 0 {
		return nil
	}
	bars := make([]float64, a.count+1)
	for step, rate := range peaks(t) {
		at := a.barAt(float64(step) * t.Step)
		bars[at] = max(bars[at], rate)
	}
	return bars[:a.count]
}

func (a timeAxis) labels(clock func(float64) string) string {
	line := []byte(strings.Repeat(" ", a.count))
	for at, free := 0, 0; at < a.count; at += barsPerLabel {
		if label := clock(float64(at) * a.bar); at >= free && at+len(label) <= a.count {
			free = at + copy(line[at:], label) + 1
		}
	}
	return string(line)
}

// disturbances marks the timed faults and the bursts under the bars, and names them.
func (a timeAxis) disturbances(windows []document.Window) (marks, legend string) {
	line := []rune(strings.Repeat(" ", a.count+1))
	var faults, bursts []string
	for _, w := range windows {
		if from := a.barAt(w.From); w.IsBurst() {
			line[from], bursts = '^', append(bursts, w.Label)
		} else if from < a.count {
			until := a.count
			if w.Until.Known() {
				until = max(from+1, a.barAt(a.bar*wholeUp(float64(w.Until)/a.bar)))
			}
			for at := from; at < until; at++ {
				if line[at] == ' ' {
					line[at] = '~'
				}
			}
			faults = append(faults, w.Label+" at "+w.Upstream)
		}
	}
	return string(line[:a.count]), text.Join("  ", legendOf("~ timed fault: ", faults), legendOf("^ burst: ", bursts))
}

func legendOf(key string, labels []string) string {
	if len(labels) == 0 {
		return ""
	}
	return key + text.Some(slices.Compact(slices.Sorted(slices.Values(labels))))
}
