package spec

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/dist"
	"github.com/drover/drover/internal/slicex"
	"github.com/drover/drover/internal/success"
	"github.com/drover/drover/internal/targets"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/mockupstream"
)

// Load is when calls fall due, and what they ask for.
type Load struct {
	// Rate is how often calls fall due, whatever became of the earlier ones.
	Rate units.Rate `json:"rate,omitzero"`
	// Arrival is poisson, or uniform, whose first call is due at 0.
	Arrival Arrival `json:"arrival"`
	// Clients are dealt the calls in turn. Each has its own policy state.
	Clients int `json:"clients"`
	// Stages change the rate from then on.
	Stages []Stage `json:"stages,omitempty"`
	// Background marks the stages as ordinary traffic, which recovery is not measured from.
	Background bool `json:"background,omitempty"`
	// Bursts are calls that all fall due at one instant.
	Bursts []Burst `json:"bursts,omitempty"`
	// Think takes the place of a rate: each client sends again this long after its last call ended.
	Think *dist.Delay `json:"think,omitempty"`
	// Calls makes the load a finite batch. Alone, the clients work through it without a pause.
	Calls *int64 `json:"calls,omitempty"`
	// Request is what each call asks for.
	Request Request `json:"request"`
	// Targets is a vegeta targets file, whose requests the calls take in turn.
	Targets *targets.List `json:"targets,omitempty"`
	// Success says which responses of a service or a gateway count as a success. Left out, a whole 2xx does.
	Success *success.Rule `json:"success,omitempty"`
	// Classes divide the calls into kinds, each with its own request and metrics.
	Classes conf.Named[Class] `json:"classes,omitempty"`
}

// Arrival is how calls are spaced.
type Arrival string

// The spacings.
const (
	Poisson Arrival = "poisson"
	Uniform Arrival = "uniform"
)

// Choices implements conf.Chooser.
func (Arrival) Choices() []string { return []string{"poisson", "uniform"} }

// Stage is the rate from a time on.
type Stage struct {
	// At is when the change begins.
	At units.Duration `json:"at" required:"true"`
	// Rate holds until the next stage.
	Rate units.Rate `json:"rate" required:"true"`
	// Ramp is how long the change takes. Left out, it is a step.
	Ramp units.Duration `json:"ramp,omitempty"`
}

// Burst is calls that all fall due at one instant.
type Burst struct {
	// At is the instant.
	At units.Duration `json:"at" required:"true"`
	// Calls are dealt to the clients in turn, like any others.
	Calls int64 `json:"calls" required:"true"`
}

// Validate checks the settings.
func (b *Burst) Validate() error { return conf.Between("calls", b.Calls, 1, MaxOpenCalls) }

// SetDefaults implements conf.Defaulter.
func (l *Load) SetDefaults() { *l = Load{Arrival: Poisson, Clients: 1} }

// IsClosedLoop reports whether each client waits for its call before it makes the next.
func (l *Load) IsClosedLoop() bool {
	return l.Think != nil || l.Calls != nil && !l.hasRate() && len(l.Bursts) == 0
}

func (l *Load) hasRate() bool { return !l.Rate.IsZero() || len(l.Stages) > 0 }

// Validate checks the rules that do not depend on the duration, and completes each class's request.
func (l *Load) Validate() error {
	switch {
	case l.Think != nil && l.hasRate():
		return conf.Problem("think", "takes the place of a rate; remove it, or rate and stages")
	case !l.hasRate() && len(l.Bursts) == 0 && !l.IsClosedLoop():
		return conf.Problem("", `makes no calls; give it a rate, as in "rate: 100/s", or bursts, think or calls`)
	case l.Calls != nil && (*l.Calls < 1 || *l.Calls > MaxCalls):
		return conf.Between("calls", *l.Calls, 1, MaxCalls)
	case len(l.Bursts) > 1 && l.LargestBurst() > MaxOpenCalls:
		return conf.Problem("bursts", "make %d calls at one instant, and the most is %d; lower them", l.LargestBurst(), MaxOpenCalls)
	}
	for i := 1; i < len(l.Stages); i++ {
		if before := l.Stages[i-1]; l.Stages[i].At > before.At && before.At+before.Ramp > l.Stages[i].At {
			return conf.Under(conf.Problem("ramp", "runs into the next stage, at %s; shorten it", l.Stages[i].At), "stages", conf.Item(i-1))
		}
	}
	l.Request = l.Request.Over(mockupstream.DefaultRequest)
	return cmp.Or(
		conf.Between("clients", l.Clients, 1, MaxClients),
		conf.Under(mockupstream.Ascending(l.Stages, func(stage Stage) units.Duration { return stage.At }), "stages"),
		conf.Under(l.completeClasses(), "classes"),
	)
}

func (s *Scenario) checkLoad() error {
	l := s.Load
	if l == nil {
		return nil
	}
	if s.Duration == 0 && l.Calls == nil && (l.hasRate() || l.Think != nil) {
		return conf.Problem("", `never ends; add "duration: 30s" at the top of the file, or a number of calls here`)
	}
	tooLate := conf.Problem("at", "is not before the end of the load (%s); make it earlier, or the duration longer", s.Duration)
	for i, burst := range l.Bursts {
		if burst.At.Std() >= s.LoadEnd() {
			return conf.Under(tooLate, "bursts", conf.Item(i))
		}
	}
	for i, stage := range l.Stages {
		if stage.At.Std() >= s.LoadEnd() {
			return conf.Under(tooLate, "stages", conf.Item(i))
		}
	}
	for _, class := range l.Classes {
		if s.Upstreams.Index(class.Name) >= 0 {
			return conf.Under(conf.Problem(class.Name, "is also an upstream's name, which expectations could not tell apart; rename one"), "classes")
		}
	}
	switch expected := s.ExpectedCalls(); {
	case l.IsClosedLoop() && expected > MaxCalls:
		return conf.Problem("clients", "may make some %.3g calls a run, and the most is %d; lower it or the duration, or set calls", expected, MaxCalls)
	case l.IsClosedLoop():
	case expected == 0:
		return conf.Problem("rate", "makes no calls; give a rate above 0")
	case expected > MaxCalls:
		return conf.Problem("rate", "makes some %.3g calls a run, and the most is %d; lower it, or the duration", expected, MaxCalls)
	case s.Duration == 0 && l.Calls != nil && expected < float64(*l.Calls):
		return conf.Problem("calls", "is more than the load makes in %s; lower it, or raise the rate", MaxDuration)
	}
	return nil
}

// LoadEnd is the time from which no call falls due.
func (s *Scenario) LoadEnd() time.Duration { return cmp.Or(s.Duration, MaxDuration).Std() }

// Segment is a span in which the rate, in calls a second, changes evenly.
type Segment struct {
	From, Until time.Duration
	Start, End  float64
}

// Calls is how many calls the segment makes, on average.
func (g Segment) Calls() float64 { return (g.Start + g.End) / 2 * (g.Until - g.From).Seconds() }

// Segments returns the rate from 0 to [Scenario.LoadEnd].
func (s *Scenario) Segments() []Segment {
	var segments []Segment
	at, rate, end := time.Duration(0), s.Load.Rate.PerSecond(), s.LoadEnd()
	extend := func(until time.Duration, to float64) {
		if cut := min(until, end); cut > at {
			reached := rate + (to-rate)*float64(cut-at)/float64(until-at)
			segments, at = append(segments, Segment{at, cut, rate, reached}), cut
		}
		rate = to
	}
	for _, stage := range s.Load.Stages {
		extend(stage.At.Std(), rate)
		extend((stage.At + stage.Ramp).Std(), stage.Rate.PerSecond())
	}
	extend(end, rate)
	return segments
}

// ExpectedCalls is about how many calls a run makes. For a closed loop with a
// duration it assumes that the upstream answers in its usual time.
func (s *Scenario) ExpectedCalls() float64 {
	var calls float64
	for _, segment := range s.Segments() {
		calls += segment.Calls()
	}
	for _, burst := range s.Load.Bursts {
		calls += float64(burst.Calls)
	}
	if s.Load.IsClosedLoop() {
		calls += s.closedLoopRate() * s.LoadEnd().Seconds()
	}
	if s.Load.Calls != nil {
		calls = min(calls, float64(*s.Load.Calls))
	}
	return calls
}

// PeakRate is about the most calls a second that the load makes, bursts aside.
func (s *Scenario) PeakRate() float64 {
	if s.Load.IsClosedLoop() {
		return s.closedLoopRate()
	}
	var peak float64
	for _, segment := range s.Segments() {
		peak = max(peak, segment.Start, segment.End)
	}
	return peak
}

func (s *Scenario) closedLoopRate() float64 {
	cycle := math.Inf(1)
	for i := range s.Upstreams {
		name, upstream := s.Upstreams[i].Name, &s.Upstreams[i].Value
		if name == s.DefaultUpstream() || !s.isNamedByAStep(name) {
			cycle = min(cycle, upstream.Latency.Mean()+s.meanTokenTime(upstream)+s.meanStepsTime(upstream, 0)+2*upstream.Network.Mean())
		}
	}
	if s.Load.Think != nil {
		cycle += s.Load.Think.Mean()
	}
	const quickest = 100 * time.Microsecond
	return float64(s.Load.Clients) / max(time.Duration(cycle), quickest).Seconds()
}

// LargestBurst is the most calls that fall due at one instant.
func (l *Load) LargestBurst() int {
	atOnce := map[units.Duration]int64{}
	if l.IsClosedLoop() {
		atOnce[0] = int64(l.Clients)
	}
	largest := atOnce[0]
	for _, burst := range l.Bursts {
		atOnce[burst.At] += burst.Calls
		largest = max(largest, atOnce[burst.At])
	}
	return int(largest)
}

// Requests returns what each class asks for, in the order of Classes, or the one request if there are none.
func (l *Load) Requests() []Request {
	if len(l.Classes) == 0 {
		return []Request{l.Request}
	}
	return slicex.Map(l.Classes, func(class conf.Entry[Class]) Request { return class.Value.Request })
}

func (l *Load) streams() bool {
	if l.Targets != nil {
		return l.Targets.Streams()
	}
	return slices.ContainsFunc(l.Requests(), func(request Request) bool { return *request.Stream })
}
