package live

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/listen"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/steps"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

// ServicesConfig is what [Services] need. The callbacks may run on any goroutine, and never under the lock.
type ServicesConfig struct {
	Upstreams conf.Named[mockupstream.Config]
	Graph     *steps.Graph
	// Server has not been sent an attempt yet, and Lock is its lock.
	Server *server.Server
	Lock   *sync.Mutex
	// OnEvent, which may be nil, is told what the layers of a service do.
	OnEvent func(service int, event policies.Event)
	// OnProblem is told of a failure that is this machine's own.
	OnProblem func(problem string)
}

// Services is the backend of a server's upstreams that have steps, for the live engine and for "drover mock".
// Every request of a step is a real one. It goes to a private port on loopback, so that the limits
// and the port faults that are meant for outside clients do not apply to it.
type Services struct {
	network
	config  ServicesConfig
	runner  *steps.Runner
	stop    context.CancelFunc
	running sync.WaitGroup
	// keys lists the keys that steps state. A sender's templates have the upstream's own key first, and then these.
	keys []string

	// Under the lock.
	requests loadCalls
	named    uint64
}

// StartServices runs the steps of a server's upstreams until ctx ends or [Services.Close] is called.
// The server's Calls must pass each attempt to [Services.Identify] first.
func StartServices(ctx context.Context, config ServicesConfig) (*Services, error) {
	s := &Services{config: config, requests: newLoadCalls(1)}
	s.onProblem = config.OnProblem
	private := slices.Clone(config.Upstreams)
	for i := range private {
		private[i].Value.Listen = ""
		for _, step := range private[i].Value.EachStep() {
			if key, stated := statedKey(step); stated && !slices.Contains(s.keys, key) {
				s.keys = append(s.keys, key)
			}
		}
	}
	if err := s.openPorts(listen.Config{Upstreams: private, Handler: config.Server.Handler}); err != nil {
		return nil, err
	}
	s.ctx, s.stop = context.WithCancel(ctx)
	s.runner = steps.NewRunner(config.Graph, steps.Config{Send: loadgen.OncePerTarget(s.newSender), OnEvent: config.OnEvent, Do: s.do})
	config.Server.With(func(_ time.Duration, model *mockupstream.Model) { config.Graph.Install(model, (*backend)(s)) })
	return s, nil
}

func statedKey(step *mockupstream.Step) (key string, stated bool) {
	if step.Request == nil || step.Request.APIKey == nil {
		return "", false
	}
	return string(*step.Request.APIKey), true
}

func (s *Services) newSender(target policies.Target) policies.Handler {
	upstream := s.config.Upstreams.Index(target.Upstream)
	config := &s.config.Upstreams[upstream]
	keys := slices.Concat([]string{string(config.Value.APIKey)}, s.keys)
	return s.newDirect(upstream, config.Name, newRequestTemplate(&config.Value, keys, nil, target.Replica))
}

// backend is Services as a mockupstream.Backend. Each piece of work gets a goroutine.
type backend Services

func (b *backend) Start(_ time.Duration, work *mockupstream.Work) {
	s := (*Services)(b)
	if s.ctx.Err() != nil {
		return // the server's Close ends the work
	}
	if s.start.IsZero() {
		s.start = s.config.Server.Began()
	}
	ctx, cancel := context.WithCancel(s.ctx)
	task := new(steps.Task)
	s.runner.Prepare(task, work)
	work.State = cancel
	s.threads.Add(1)
	s.running.Go(func() {
		defer s.threads.Add(-1)
		defer cancel()
		status := task.Run(&thread{WallEnv: policies.NewWallEnv(ctx, s.start), network: &s.network})
		s.config.Server.With(func(now time.Duration, _ *mockupstream.Model) {
			switch {
			case ctx.Err() != nil:
			case status == http.StatusOK:
				work.Succeed(now)
			default:
				work.Fail(now, status)
			}
		})
	})
}

func (b *backend) Cancel(_ time.Duration, work *mockupstream.Work) {
	if cancel, ok := work.State.(context.CancelFunc); ok {
		cancel()
	}
}

// do keeps a request in the table while its attempts may arrive.
func (s *Services) do(env policies.Env, request *steps.Request, layers policies.Handler) policies.Result {
	c := &openCall{request: request.Call.Request, thread: *env.(*thread), step: new(request.Source)}
	if key, stated := statedKey(request.Step); stated {
		c.record.Class = 1 + slices.Index(s.keys, key)
	}
	s.config.Lock.Lock()
	s.named++
	c.record.Call = s.named
	s.requests.add(c)
	open := s.requests.open
	s.config.Lock.Unlock()
	if open > MaxOpenCalls {
		s.invalidate("more than %d requests of steps were open at once; add a timeout, %s", MaxOpenCalls, keepUpRemedy)
	}

	request.Call.Driver = &driver{call: c}
	result := layers.Do(&request.Call)

	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	c.record.Ended = env.Now()
	s.requests.end(c)
	s.requests.table.Expire(c.record.Ended)
	return result
}

// Identify completes an attempt that a step sent, and reports false for any other. It runs under the lock.
func (s *Services) Identify(attempt *server.Attempt) bool {
	if s == nil {
		return false
	}
	name, _ := strconv.ParseUint(attempt.HTTP.Header.Get(stepHeader), 10, 64) // no request is named 0
	c, found := s.requests.table.Find(name)
	if found {
		s.requests.receive(c, attempt)
		attempt.Owner = c
		c.step.Attach(&attempt.Attempt, attempt.Upstream)
	}
	return found
}

// Await waits until the services hold no attempt and have no steps to take, for at most the given time, or until ctx ends.
func (s *Services) Await(ctx context.Context, longest time.Duration) {
	ticker := time.NewTicker(superviseEvery)
	defer ticker.Stop()
	for until := time.Now().Add(longest); time.Now().Before(until) && s.isBusy(); {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Services) isBusy() (busy bool) {
	s.config.Server.With(func(_ time.Duration, model *mockupstream.Model) {
		busy = model.HeldAtServices() > 0 || s.threads.Load() > 0 || s.requests.sent > s.requests.received+s.requests.lost
	})
	return busy
}

// Close cancels the steps that are under way. Call it before the server's Close.
func (s *Services) Close() {
	s.config.Lock.Lock()
	s.stop() // under the lock, so that no goroutine starts after the wait has begun
	s.config.Lock.Unlock()
	s.closePools()
	s.running.Wait()
	s.ports.Close()
}

// startServices does nothing if no upstream has steps.
func (e *engine) startServices(graph *steps.Graph) (err error) {
	if graph.HasSteps() {
		e.services, err = StartServices(e.ctx, ServicesConfig{
			Upstreams: e.job.Scenario.Upstreams, Graph: graph, Server: e.server, Lock: &e.mu, OnEvent: e.observeService, OnProblem: e.stopFor,
		})
	}
	return err
}

func (e *engine) observeService(service int, event policies.Event) {
	if recorder.Observes(event) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.recorder.ObserveService(service, event)
	}
}

// Identify implements server.Calls.
func (e *engine) Identify(now time.Duration, attempt *server.Attempt) {
	if !e.services.Identify(attempt) {
		e.identify(now, attempt)
	}
}
