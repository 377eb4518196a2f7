package metrics

import (
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/units"
)

// Scope narrows a metric to an upstream, a class, or a span of due times. The zero Scope is the whole run.
type Scope struct {
	Upstream    string
	Class       string
	From, Until time.Duration
}

func (s Scope) narrowing() narrowing {
	switch {
	case s.Upstream != "":
		return toUpstream
	case s.Class != "":
		return toClass
	case s.Until != 0:
		return toSpan
	}
	return 0
}

var narrowingNames = map[narrowing]string{toUpstream: "upstream", toClass: "class", toSpan: "span"}

func (s Scope) name() string {
	if s.narrowing() == toSpan {
		return units.Duration(s.From).String() + ".." + units.Duration(s.Until).String()
	}
	return s.Upstream + s.Class
}

// String is the scope's key among a summary's histograms: "all", "class chat" or "span 10s..20s".
func (s Scope) String() string { return scopeLabel(s.narrowing(), s.name()) }

func scopeLabel(kind narrowing, name string) string {
	if kind == 0 {
		return "all"
	}
	return narrowingNames[kind] + " " + name
}

// Ref names one figure, such as p99, attempts(backup) or outcome(503, chat).
type Ref struct {
	Metric  *Metric
	Outcome string // for outcome and answers
	Scope   Scope
}

// Name is the figure's name among the values of the ref's scope.
func (r Ref) Name() Name {
	if r.Outcome == "" {
		return r.Metric.Name
	}
	return r.Metric.Name.Of(r.Outcome)
}

func (r Ref) String() string {
	arguments := slices.DeleteFunc([]string{r.Outcome, r.Scope.name()}, func(argument string) bool { return argument == "" })
	if len(arguments) == 0 {
		return string(r.Metric.Name)
	}
	return string(r.Metric.Name) + "(" + strings.Join(arguments, ", ") + ")"
}
