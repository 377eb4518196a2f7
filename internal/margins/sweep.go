package margins

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/drover/drover/internal/cmdline"
	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/margins/report"
	"github.com/drover/drover/internal/simruns"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/stress"
	"github.com/drover/drover/internal/tunespec"
	"github.com/drover/drover/reports/metrics"
	"github.com/drover/drover/scenarios"
)

const (
	maxCells = 1000
	// A range is cut into at most so many steps.
	stepsOnACurve, stepsOnAMap = 12, 7
	// A range whose ends differ by this factor is spaced by ratios.
	wideRange = 30
)

// planSweep gives each policy a cell for each combination of the varied values. The scenario is run as it is written.
func planSweep(s *scenarios.Scenario, planned *report.Scenario, require requirements, vary conf.Named[tunespec.Range]) ([]task, error) {
	if len(vary) > 2 || len(vary) == 2 && conf.Fold(vary[0].Name) == conf.Fold(vary[1].Name) {
		return nil, errors.New("--vary: give one path for a curve, or two different ones for a map")
	}
	combinations := [][]string{nil}
	for _, varied := range vary {
		values := valuesOf(s, varied, []int{stepsOnACurve, stepsOnAMap}[len(vary)-1])
		planned.Axes = append(planned.Axes, report.Axis{Path: varied.Name, Values: shown(varied.Name, values)})
		var longer [][]string
		for _, changes := range combinations {
			for _, value := range values {
				longer = append(longer, append(slices.Clone(changes), varied.Name+"="+value))
			}
		}
		combinations = longer
	}
	if len(combinations) > maxCells {
		return nil, fmt.Errorf("--vary: the values make %d combinations, and the most is %d; list fewer", len(combinations), maxCells)
	}
	var tasks []task
	for i, changes := range combinations {
		changed, err := s.With(changes...)
		if err != nil {
			return nil, fmt.Errorf("--vary: %w", err)
		}
		if !slices.Equal(changed.Policies.Names(), s.Policies.Names()) {
			return nil, errors.New("--vary: every value must leave the scenario with the same policies")
		}
		for j, policy := range changed.Policies {
			into := &planned.Policies[j]
			into.Cells = append(into.Cells, report.NewCell(planned.Axes, i))
			tasks = append(tasks, func(ctx context.Context) (func(), error) {
				t := newTrial(changed, policy, require)
				if err := t.run(ctx, planned.Runs, &simruns.Cost{}); err != nil {
					return nil, err
				}
				return func() { t.describe(&into.Cells[i], planned.Runs) }, nil
			})
		}
	}
	return tasks, nil
}

// shown returns values without any credentials in them.
func shown(path string, values []string) []string {
	return slicex.Map(values, func(value string) string { return cmdline.Setting(path + "=" + value)[len(path)+1:] })
}

// valuesOf returns the values of a list, or round values over a range.
func valuesOf(s *scenarios.Scenario, varied conf.Entry[tunespec.Range], steps int) []string {
	span := varied.Value.Span
	if span == nil {
		return varied.Value.Values
	}
	values := []float64{span.Low}
	if span.Low > 0 && span.High >= wideRange*span.Low {
		for i := 1; i < steps; i++ {
			values = append(values, roundUp(span.Low*math.Pow(span.High/span.Low, float64(i)/float64(steps))))
		}
	} else {
		step := roundStep((span.High - span.Low) / float64(steps))
		for i := 1.0; span.Low+(i+0.5)*step <= span.High; i++ {
			values = append(values, stress.Round(span.Low+i*step))
		}
	}
	values = slicex.Filter(append(values, span.High), func(value float64) bool { return span.Low <= value && value <= span.High })
	// A setting that refuses a fraction takes whole numbers.
	if _, err := s.With(varied.Name + "=" + span.Format(span.Low+0.5)); err != nil && span.Quantity == tunespec.Number && span.High-span.Low >= 1 {
		values = slicex.Map(values, math.Round)
	}
	return slices.Compact(slicex.Map(values, span.Format))
}

// roundStep returns the least of 1, 2, 2.5 and 5 times a power of ten that is no less than a step.
func roundStep(step float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(step)))
	for _, multiple := range []float64{1, 2, 2.5, 5} {
		if multiple*unit >= stress.Round(step) {
			return multiple * unit
		}
	}
	return 10 * unit
}

func (t *trial) describe(cell *report.Cell, seeds int) {
	pooled := t.pooled()
	cell.State, cell.Agreeing = t.state(pooled), seeds
	if pooled != nil {
		cell.Agreeing = slicex.Count(t.runs(), func(run *metrics.Summary) bool { return t.state(run) == cell.State })
	}
	cell.SuccessRate, cell.Amplification, cell.P99 = t.figure(pooled, metrics.SuccessRate), t.figure(pooled, metrics.Amplification), t.figure(pooled, metrics.P99)
	claims := t.require
	switch cell.State {
	case report.Holds:
	case report.Collapses:
		cell.GaveWay, claims = t.collapse(pooled), append(slices.Clone(claims), fixed("collapse == 0"))
	default:
		cell.GaveWay = t.gaveWay()
	}
	cell.Command = t.command(seeds, claims)
}

func (t *trial) state(summary *metrics.Summary) report.State {
	switch {
	case summary == nil:
		return report.Unfinished
	case summary.Evidence.Collapse != nil:
		return report.Collapses
	case t.holdsIn(summary):
		return report.Holds
	case summary.Evidence.Overloaded != nil:
		return report.Overloaded
	case summary.Get(metrics.Recovery.Ref()).Known():
		return report.Recovers
	}
	return report.Fails
}
