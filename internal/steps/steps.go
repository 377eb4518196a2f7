// Package steps carries out the steps of services, for both engines and "drover mock". Like a layer it is
// plain blocking Go that gets its time and its threads from a policies.Env. The engine supplies the senders.
//
// Each request of a step has an id, which is a hash of its call and of its place in the steps above it. The id does
// not depend on which attempt of the service made the request, so every policy draws the same number of requests,
// the same sizes and the same faults, and an attempt is a repeat exactly if its id has been attempted before.
package steps

import (
	"net/http"
	"sync"

	"github.com/drover/drover/internal/draw"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/policies"
)

// Request is one request of a step. Its Call has it as the Driver.
type Request struct {
	Call   policies.Call
	Source mockupstream.StepSource
	Step   *mockupstream.Step
}

// KeyFor returns the key that the request carries to an upstream.
func (r *Request) KeyFor(upstream *mockupstream.Config) string {
	if r.Step.Request == nil {
		return string(upstream.APIKey)
	}
	return r.Step.Request.KeyFor(upstream)
}

// Config is what a [Runner] needs from its engine.
type Config struct {
	// Send returns the handler that makes one attempt at a target. It may be called from any thread, and more than once for a target.
	Send func(policies.Target) policies.Handler
	// OnEvent is told what the layers of a service do. It may be nil.
	OnEvent func(service int, event policies.Event)
	// Do, if set, takes each request through the service's layers, on the thread env.
	Do func(env policies.Env, request *Request, layers policies.Handler) policies.Result
}

// Runner runs the steps of every service in one run. It is safe for concurrent use.
type Runner struct {
	graph  *Graph
	fleets [][]*policies.Fleet // by service, then by the upstream that a step names
	do     func(policies.Env, *Request, policies.Handler) policies.Result
	groups sync.Pool
}

// NewRunner gives each service's layers separate state for each of its replicas and each upstream that its steps name.
func NewRunner(graph *Graph, config Config) *Runner {
	r := &Runner{graph: graph, do: config.Do, fleets: make([][]*policies.Fleet, len(graph.services))}
	r.groups.New = func() any { return new(group) }
	for i := range graph.services {
		r.fleets[i] = make([]*policies.Fleet, len(graph.services))
		for _, step := range graph.services[i].steps {
			if r.fleets[i][step.named] == nil {
				r.fleets[i][step.named] = graph.newFleet(i, step.named, config)
			}
		}
	}
	return r
}

func (g *Graph) newFleet(service, named int, config Config) *policies.Fleet {
	upstreams := g.upstreams
	fleet := policies.FleetConfig{
		Clients: upstreams[service].Value.ReplicaCount(), Seed: g.seed, Upstream: upstreams[named].Name, Send: config.Send,
		Replicas: func(name string) int { return upstreams.Find(name).ReplicaCount() },
	}
	if config.OnEvent != nil {
		fleet.OnEvent = func(event policies.Event) {
			// An instance is unique only within its own fleet.
			event.Instance = uint64(draw.Key(event.Instance).With(uint64(service)).With(uint64(named)))
			config.OnEvent(service, event)
		}
	}
	return policies.NewFleet(g.policy.Of(upstreams[service].Name), fleet)
}

// Task is the steps that a service has to take for one attempt.
type Task struct {
	runner    *Runner
	work      *mockupstream.Work
	service   *service
	key       draw.Key
	histories []mockupstream.StepHistory // one for each request, in order
	own       Request                    // for the requests that it makes on its own thread
}

// Prepare readies a task, which may have been used before, for some work. Call it in Backend.Start, since it needs the model's lock.
func (r *Runner) Prepare(t *Task, work *mockupstream.Work) {
	s := &r.graph.services[work.Upstream]
	key, requests := s.key.With(work.ID()), 0
	for i := range s.steps {
		requests += s.steps[i].times(key)
	}
	t.runner, t.work, t.service, t.key, t.histories = r, work, s, key, work.StepHistories(requests)
}

// Run takes the steps on the thread env, and returns the status with which the service answers.
// If env is cancelled it stops as soon as it can, and the status means nothing.
func (t *Task) Run(env policies.Env) (status int) {
	histories := t.histories
	for _, stage := range t.service.stages {
		if stage.parallel {
			status, histories = t.runParallel(env, stage.steps, histories)
		} else {
			status, histories = t.runInTurn(env, &stage.steps[0], histories)
		}
		if status != http.StatusOK {
			return status
		}
	}
	return http.StatusOK
}

// runInTurn makes the requests of one step, one after another. It returns the histories that it has not used.
func (t *Task) runInTurn(env policies.Env, step *step, histories []mockupstream.StepHistory) (int, []mockupstream.StepHistory) {
	times := step.times(t.key)
	for nth := range times {
		if status := t.request(env, &t.own, step, nth, &histories[nth]); status != http.StatusOK {
			return status, nil
		}
	}
	return http.StatusOK, histories[times:]
}

// request takes a step's nth request through the service's layers. It returns 200 if the service may go on.
func (t *Task) request(env policies.Env, request *Request, step *step, nth int, history *mockupstream.StepHistory) int {
	if env.Cancelled() {
		return http.StatusBadGateway
	}
	runner, work, id := t.runner, t.work, step.requestID(t.key, nth)
	request.Step = step.Step
	request.Source = mockupstream.StepSource{
		Origin:  recorder.Origin{Call: work.Call, Client: work.Client, Class: work.Class, Due: work.Due, Step: uint64(id), Service: work.Upstream},
		History: history, Earlier: work.Elsewhere,
	}
	// The layers draw afresh when the service is asked again, as real ones would.
	request.Call.Begin(env, uint64(id.With(uint64(work.Number))), step.RequestFor(work.Request, nth, id.With(0)))
	// A request that came over HTTP does not say which class it is of.
	request.Call.Driver, request.Call.Class = request, runner.graph.classes[work.Class]

	layers := runner.fleets[work.Upstream][step.named].Client(work.Replica - 1)
	var outcome policies.Outcome
	if runner.do == nil {
		outcome = layers.Do(&request.Call).Outcome
	} else {
		outcome = runner.do(env, request, layers).Outcome
	}
	switch {
	case step.Optional || outcome == policies.OK || outcome == policies.Degraded:
		return http.StatusOK
	case outcome == policies.TimedOut || outcome == http.StatusGatewayTimeout:
		return http.StatusGatewayTimeout
	}
	return http.StatusBadGateway
}
