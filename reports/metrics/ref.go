package metrics

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/policies"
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

// key is the name among the values of the ref's scope.
func (r Ref) key() Name {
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

// Vocabulary is the names that an expectation may use.
type Vocabulary struct{ Policies, Upstreams, Classes []string }

const refPattern = `[A-Za-z_][\w.-]*\s*(?:\(.*?\))?`

var refParts = regexp.MustCompile(`^\s*([^()]*?)\s*(?:\((.*)\))?\s*$`)

// ParseRef reads the name of a figure.
func ParseRef(text string, names Vocabulary) (Ref, error) {
	parts := refParts.FindStringSubmatch(text)
	if parts == nil {
		return Ref{}, fmt.Errorf("%q is not a metric; write it like p99 or attempts(backup)", text)
	}
	ref, argument := Ref{Metric: Lookup(Name(conf.Fold(parts[1])))}, strings.TrimSpace(parts[2])
	if ref.Metric == nil {
		var known []string
		for _, name := range append(Names(), Outcome, Answers) {
			known = append(known, string(name))
		}
		return Ref{}, fmt.Errorf("unknown metric %q; %s", parts[1], conf.Suggest(parts[1], known))
	}
	if ref.Metric.byOutcome {
		name, rest, _ := strings.Cut(argument, ",")
		if name == "" {
			return Ref{}, fmt.Errorf("%[1]s needs an outcome, as in %[1]s(503) or %[1]s(timeout)", ref.Metric.Name)
		}
		outcome, err := policies.ParseOutcome(strings.TrimSpace(name))
		if err != nil {
			return Ref{}, fmt.Errorf("%q: %w", name, err)
		}
		ref.Outcome, argument = outcome.String(), strings.TrimSpace(rest)
	}
	if argument == "" {
		return ref, nil
	}
	var err error
	if ref.Scope, err = parseScope(argument, names); err != nil {
		return Ref{}, err
	}
	if kind := ref.Scope.narrowing(); ref.Metric.narrows&kind == 0 {
		return Ref{}, fmt.Errorf("%s is not measured by %s; remove (%s)", ref.Metric.Name, narrowingNames[kind], argument)
	}
	return ref, nil
}

// ErrUnknownScope is a metric that is narrowed to a name that the vocabulary lacks.
var ErrUnknownScope = errors.New("not an upstream, a class or a span such as 10s..20s")

func parseScope(text string, names Vocabulary) (Scope, error) {
	if i := indexFold(names.Upstreams, text); i >= 0 {
		return Scope{Upstream: names.Upstreams[i]}, nil
	}
	if i := indexFold(names.Classes, text); i >= 0 {
		return Scope{Class: names.Classes[i]}, nil
	}
	start, end, isSpan := strings.Cut(text, "..")
	if !isSpan {
		return Scope{}, fmt.Errorf("%q is %w; %s",
			text, ErrUnknownScope, conf.Suggest(text, slices.Concat(names.Upstreams, names.Classes)))
	}
	from, err := units.ParseDuration(start)
	if err != nil {
		return Scope{}, fmt.Errorf("%q: %w", start, err)
	}
	until, err := units.ParseDuration(end)
	if err != nil {
		return Scope{}, fmt.Errorf("%q: %w", end, err)
	}
	if until <= from {
		return Scope{}, errors.New("the span is empty; put the earlier time first")
	}
	return Scope{From: from.Std(), Until: until.Std()}, nil
}

func indexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
}
