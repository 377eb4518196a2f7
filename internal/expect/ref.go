package expect

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/policies"
	"github.com/drover/drover/reports/metrics"
)

// Vocabulary is the names that an expectation may use.
type Vocabulary struct {
	Policies, Upstreams, Classes []string
	// Metrics, if set, take the place of the metrics of a run.
	Metrics []metrics.Metric
}

func (v Vocabulary) metric(text string) (*metrics.Metric, error) {
	name, known := metrics.Name(conf.Fold(text)), append(metrics.Names(), metrics.Outcome, metrics.Answers)
	if v.Metrics != nil {
		known = slicex.Map(v.Metrics, func(metric metrics.Metric) metrics.Name { return metric.Name })
	}
	switch i := slices.Index(known, name); {
	case i < 0:
		return nil, fmt.Errorf("unknown metric %q; %s", text, conf.Suggest(text, slicex.Strings(known)))
	case v.Metrics != nil:
		return &v.Metrics[i], nil
	}
	return metrics.Lookup(name), nil
}

const refPattern = `[A-Za-z_][\w.-]*\s*(?:\(.*?\))?`

var refParts = regexp.MustCompile(`^\s*([^()]*?)\s*(?:\((.*)\))?\s*$`)

// ParseRef reads the name of a figure.
func ParseRef(text string, names Vocabulary) (metrics.Ref, error) {
	parts := refParts.FindStringSubmatch(text)
	if parts == nil {
		return metrics.Ref{}, fmt.Errorf("%q is not a metric; write it like p99 or attempts(backup)", text)
	}
	metric, err := names.metric(parts[1])
	if err != nil {
		return metrics.Ref{}, err
	}
	ref, argument := metrics.Ref{Metric: metric}, strings.TrimSpace(parts[2])
	if ref.Metric.TakesOutcome() {
		name, rest, _ := strings.Cut(argument, ",")
		if name == "" {
			return metrics.Ref{}, fmt.Errorf("%[1]s needs an outcome, as in %[1]s(503) or %[1]s(timeout)", ref.Metric.Name)
		}
		outcome, err := policies.ParseOutcome(strings.TrimSpace(name))
		if err != nil {
			return metrics.Ref{}, fmt.Errorf("%q: %w", name, err)
		}
		ref.Outcome, argument = outcome.String(), strings.TrimSpace(rest)
	}
	if argument == "" {
		return ref, nil
	}
	if ref.Scope, err = parseScope(argument, names); err != nil {
		return metrics.Ref{}, err
	}
	if err := ref.Metric.CheckScope(ref.Scope); err != nil {
		return metrics.Ref{}, fmt.Errorf("%w; remove (%s)", err, argument)
	}
	return ref, nil
}

// ErrUnknownScope is a metric that is narrowed to a name that the vocabulary lacks.
var ErrUnknownScope = errors.New("not an upstream, a class or a span such as 10s..20s")

func parseScope(text string, names Vocabulary) (metrics.Scope, error) {
	if i := slicex.IndexFold(names.Upstreams, text); i >= 0 {
		return metrics.Scope{Upstream: names.Upstreams[i]}, nil
	}
	if i := slicex.IndexFold(names.Classes, text); i >= 0 {
		return metrics.Scope{Class: names.Classes[i]}, nil
	}
	start, end, isSpan := strings.Cut(text, "..")
	if !isSpan {
		return metrics.Scope{}, fmt.Errorf("%q is %w; %s",
			text, ErrUnknownScope, conf.Suggest(text, slices.Concat(names.Upstreams, names.Classes)))
	}
	from, err := units.ParseDuration(start)
	if err != nil {
		return metrics.Scope{}, fmt.Errorf("%q: %w", start, err)
	}
	until, err := units.ParseDuration(end)
	if err != nil {
		return metrics.Scope{}, fmt.Errorf("%q: %w", end, err)
	}
	if until <= from {
		return metrics.Scope{}, errors.New("the span is empty; put the earlier time first")
	}
	return metrics.Scope{From: from.Std(), Until: until.Std()}, nil
}
