package live

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/calls"
	"github.com/drover/drover/internal/facts"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/reports/metrics"
)

// OwnService is the user's own service, which gets the load and calls the upstreams.
type OwnService struct {
	URL string
	// Start, if set, starts it and waits until it listens. addresses has each upstream's host and port.
	Start func(ctx context.Context, addresses []string) (Process, error)
}

// Process is a service that was started for one run.
type Process interface {
	// Exited is closed when it has ended, and Ending then says how.
	Exited() <-chan struct{}
	Ending() string
	// Stop ends it and its children, and waits for that.
	Stop()
}

// maxInferred is the most requests that the correlator remembers.
const maxInferred = 100_000

// Why a figure is no data.
const (
	whyUnnamed  = "the service's requests do not say which call they are for; have it pass on the header " + callHeader
	whyTwins    = "identical requests of one call were in flight at once, which may be hedges or separate requests"
	whyChanged  = "a different request followed a failed one of the same call, which may be a retry in other words or the service's next step"
	whyFanOut   = "the service made more requests than there were calls, so the attempts to expect of each step or replica are not known"
	whyCapacity = "an upstream's capacity depends on the tokens of each request, which the service chooses"
)

// ownService is what the engine keeps for an [OwnService].
type ownService struct {
	OwnService
	process Process // nil unless the engine started it
	// startup responds until the load begins, so that what a service asks as it starts meets no fault and is in no figure.
	startup  *server.Server
	loading  atomic.Bool
	stopping atomic.Bool

	// Under the engine's lock.
	correlator *calls.Correlator // for the attempts that name no call
	doubt      string            // why it is not known which attempts that name their call are repeats, or ""
}

func (e *engine) newOwnService(service OwnService) *ownService {
	own := &ownService{OwnService: service}
	own.correlator = calls.NewCorrelator((*inferredRequests)(e), len(e.job.Plan.Upstreams), maxInferred, &own.stopping)
	healthy := slices.Clone(e.job.Scenario.Upstreams)
	for i := range healthy {
		given := healthy[i].Value
		healthy[i].Value.SetDefaults()
		healthy[i].Value.API, healthy[i].Value.Models, healthy[i].Value.Proxy = given.API, given.Models, given.Proxy
	}
	unread := recorder.New(recorder.Plan{Upstreams: e.job.Plan.Upstreams})
	own.startup = server.New(server.Config{
		Upstreams: healthy, Calls: noCalls{}, Observer: unread, Lock: new(sync.Mutex), Forwarding: e.options.Forwarding, OnProblem: e.stopFor,
	})
	return own
}

// noCalls makes each attempt a call of its own.
type noCalls struct{}

func (noCalls) Identify(now time.Duration, attempt *server.Attempt) {
	attempt.Origin, attempt.History = recorder.Origin{Due: now}, new(mockupstream.History)
}

// inferredRequests is the engine as the correlator's recorder. What the correlator takes for calls are the service's requests.
type inferredRequests engine

func (i *inferredRequests) CallDue(request *recorder.Call) { (*engine)(i).noteRequest(&request.Origin) }

func (*inferredRequests) CallEnded(*recorder.Call) {}

func (e *engine) noteRequest(origin *recorder.Origin) {
	e.relayed.requests++
	e.recorder.RequestBegan(origin)
}

// handler serves one upstream's port.
func (e *engine) handler(upstream int) http.Handler {
	handler := e.server.Handler(upstream)
	if e.own == nil {
		return handler
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if e.own.loading.Load() {
			handler.ServeHTTP(w, r)
		} else {
			e.own.startup.Handler(upstream).ServeHTTP(w, r)
		}
	})
}

// startOwnService does nothing unless there is a command. The run stops if that ends.
func (e *engine) startOwnService() (err error) {
	if e.own == nil || e.own.Start == nil {
		return nil
	}
	if e.own.process, err = e.own.Start(e.ctx, e.ports.Addresses()); err != nil {
		return err
	}
	go func() {
		<-e.own.process.Exited()
		if !e.own.stopping.Load() {
			e.giveUp()
		}
	}()
	return nil
}

func (s *ownService) hasExited() bool {
	if s == nil || s.process == nil {
		return false
	}
	select {
	case <-s.process.Exited():
		return true
	default:
		return false
	}
}

// stopOwnService runs before the ports close, so that the service meets no failure that the scenario lacks.
func (e *engine) stopOwnService() {
	if e.own == nil {
		return
	}
	if e.own.process != nil && len(e.problemsSoFar()) > 0 {
		// A process that dies closes its port a moment before its end is known.
		select {
		case <-e.own.process.Exited():
		case <-time.After(time.Second / 2):
		}
	}
	e.own.stopping.Store(true)
	if e.own.process == nil {
		return
	}
	if e.own.hasExited() {
		e.mu.Lock()
		e.problems = []string{e.own.process.Ending() + " during the run; see its output"}
		e.mu.Unlock()
	}
	e.own.process.Stop()
}

// auditOwnService makes no data of what would be a guess about the service's requests.
func (e *engine) auditOwnService(result *loadgen.Result) {
	correlator, figures := e.own.correlator, result.Summary.Metrics
	correlator.Close()
	// The calls are the load's, and so are known whatever is not known of the requests.
	unknown := correlator.Unknown().Except(facts.CallCount | facts.CallEnds)
	if e.own.doubt != "" {
		unknown.Add(facts.Repeats|facts.Pairing|facts.WhichEarly, e.own.doubt)
	}
	if correlator.Calls > 0 {
		unknown.Add(facts.LoadCall, whyUnnamed)
		if len(e.job.Plan.Upstreams) > 1 {
			unknown.Add(facts.ServingUpstream, whyUnnamed)
		}
	}
	if e.job.Plan.System != nil && metrics.Value(e.relayed.requests) > figures[metrics.Calls] {
		unknown.Add(facts.Pairing, whyFanOut)
	}
	if figures[metrics.Failed] > 0 && e.job.Scenario.CapacityDependsOnTokens() {
		unknown.Add(facts.UpstreamCapacity, whyCapacity)
	}
	unknown.Forget(result.Summary, e.job.Plan.Wanted)
	result.Warnings = append(result.Warnings, correlator.Caveats(unknown)...)
}
