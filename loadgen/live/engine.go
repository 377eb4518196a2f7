// Package live runs a job over real HTTP: vegeta's Attacker, paced by the
// schedule, drives each call through its client's policy at a mock upstream on loopback.
package live

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/drover/drover/internal/fifo"
	"github.com/drover/drover/internal/finetimer"
	"github.com/drover/drover/internal/forward"
	"github.com/drover/drover/internal/httpjudge"
	"github.com/drover/drover/internal/listen"
	"github.com/drover/drover/internal/recorder"
	"github.com/drover/drover/internal/steps"
	"github.com/drover/drover/loadgen"
	"github.com/drover/drover/mockupstream/server"
	"github.com/drover/drover/policies"
)

// Options are what the live engine needs besides a job.
type Options struct {
	// Warm is how many connections are made beforehand, so that a burst does not wait for handshakes.
	Warm int
	// StartAt, if it is ahead, delays the first call.
	StartAt time.Time
	// AllowRemote lets a via layer send to hosts other than loopback.
	AllowRemote bool
	// Forwarding bounds what proxy upstreams send on. Left out, they reach loopback only.
	Forwarding *forward.Limits
	// Service, if set, gets the load in place of the upstreams.
	Service *OwnService
}

type engine struct {
	network
	job      *loadgen.Job
	options  Options
	server   *server.Server
	services *Services   // nil unless an upstream has steps
	own      *ownService // nil unless the load goes to the user's service
	fleet    *policies.Fleet
	gateway  *http.Transport
	relayed  relayed

	giveUp  context.CancelFunc // ends ctx
	pacing  *policies.WallEnv  // the pacer's, for waiting only
	nextDue finetimer.Timer    // wakes it
	stalls  stalls             // seen by the supervisor

	mu        sync.Mutex // guards what follows, and the server's model
	schedule  *loadgen.Schedule
	recorder  *recorder.Recorder
	calls     loadCalls
	handedOut fifo.Queue[*openCall] // due, and not yet taken by a worker
	problems  []string
}

// Run makes one run in real time. If ctx ends first, the result is partial. No goroutine or socket outlives it.
func Run(ctx context.Context, job loadgen.Job, options Options) (loadgen.Result, error) {
	graph := job.NewGraph()
	e := &engine{
		job: &job, options: options, calls: newLoadCalls(len(job.Plan.Upstreams)), gateway: newGatewayTransport(options.AllowRemote),
		schedule: loadgen.NewSchedule(job.Scenario, job.Seed),
	}
	e.recorder = recorder.New(e.watchServing(job.Plan))
	e.ctx, e.giveUp = context.WithCancel(ctx)
	defer e.giveUp()
	e.onProblem = e.stopFor
	e.pacing = policies.NewWallEnv(e.ctx, time.Time{})
	if options.Service != nil {
		e.own = e.newOwnService(*options.Service)
		defer e.own.startup.Close()
	}
	err := e.open(graph)
	if httpjudge.IsExhaustion(err) {
		return loadgen.Result{Problems: []string{ranOut(err)}, Partial: true}, nil
	} else if err != nil {
		return loadgen.Result{}, err
	}
	if err := e.startOwnService(); err != nil {
		e.giveUp()
		e.closeDown()
		if problems := e.problemsSoFar(); ctx.Err() != nil || len(problems) > 0 {
			return loadgen.Result{Problems: problems, Partial: true}, nil
		}
		return loadgen.Result{}, err
	}
	e.fleet = job.NewFleet(loadgen.OncePerTarget(e.newSender), e.observe)
	e.warmUp()

	e.supervise(e.attack())
	end, cutShort := time.Since(e.start), ctx.Err() != nil || len(e.problemsSoFar()) > 0 || e.own.hasExited()
	if !cutShort {
		end = job.End(end)
	}
	e.closeDown()
	summary, err := e.recorder.Finish(end)
	if err != nil {
		return loadgen.Result{}, err
	}
	result := loadgen.Result{Summary: summary, Partial: cutShort, Problems: slices.Concat(e.problems, e.audit(summary))}
	e.auditRelays(&result)
	return result, nil
}

// open takes what a run needs from the system. closeDown gives it back.
func (e *engine) open(graph *steps.Graph) (err error) {
	e.nextDue, err = finetimer.Fine(func() { e.pacing.Wake() })
	if err != nil {
		return err
	}
	upstreams := e.job.Scenario.Upstreams
	var onFinish func(time.Duration, *server.Attempt, policies.Outcome)
	isRelayed := func(target policies.Target) bool { return target.Via != "" }
	if e.own != nil || slices.ContainsFunc(e.job.Policy.Client.Targets(""), isRelayed) {
		onFinish = e.finish // it costs each stream a lock, which direct attempts can do without
	}
	e.server = server.New(server.Config{
		Upstreams: upstreams, Seed: e.job.Seed, Calls: e, Observer: e.recorder, Lock: &e.mu,
		Forwarding: e.options.Forwarding, OnProblem: e.stopFor, OnFinish: onFinish,
	})
	err = e.server.UseFineTimer()
	if err == nil {
		err = e.startServices(graph)
	}
	if err == nil {
		err = e.openPorts(listen.Config{Upstreams: upstreams, Handler: e.handler})
	}
	if err != nil {
		if e.services != nil {
			e.services.Close()
		}
		e.server.Close()
		e.nextDue.Close()
	}
	return err
}

// warmUp does beforehand what would otherwise delay the first calls.
func (e *engine) warmUp() {
	if first := e.job.Policy.Client.Targets(e.job.Scenario.DefaultUpstream()); len(first) > 0 && first[0].Via == "" && e.own == nil {
		e.pools[e.job.Plan.UpstreamIndex(first[0].Upstream)].fill(e.ctx, e.options.Warm)
	}
	for client := range min(e.job.Scenario.Load.Clients, e.options.Warm) {
		e.fleet.Client(client)
	}
	select {
	case <-time.After(time.Until(e.options.StartAt)):
	case <-e.ctx.Done():
	}
}

// attack starts the load. The channel is closed when the last call has ended.
func (e *engine) attack() <-chan struct{} {
	attacker := vegeta.NewAttacker(
		// No timeout, no redirects and no proxy: the policy alone decides what becomes of a call.
		vegeta.Client(&http.Client{Transport: (*hits)(e)}),
		vegeta.Workers(uint64(max(1, e.options.Warm))),
	)
	results := attacker.Attack(target, (*pacer)(e), 0, "")
	done := make(chan struct{})
	go func() {
		defer close(done)
		// vegeta times a hit from when a worker took it, so the recorder's figures are used instead.
		for range results { //nolint:revive // the channel must be drained
		}
	}()
	return done
}

func (e *engine) observe(event policies.Event) {
	if recorder.Observes(event) {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.recorder.Observe(event)
	}
}

func (e *engine) closeDown() {
	e.nextDue.Close()
	e.closeConnections()
	// An attempt that was abandoned on its way may still be about to arrive.
	const longest, step = 200 * time.Millisecond, 5 * time.Millisecond
	for waited := time.Duration(0); waited < longest && e.onTheWay() > 0; waited += step {
		time.Sleep(step)
	}
	e.awaitGateway()
	e.stopOwnService()
	if e.services != nil {
		e.services.Await(e.ctx, min(loadgen.ServicesDrain, e.job.GiveUpAt(e.schedule, LongestDrain)-time.Since(e.start)))
		e.services.Close()
		e.calls.lost += e.services.requests.lost
	}
	e.ports.Close()
	e.server.Close()
}

func (e *engine) onTheWay() int64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.calls.sent - e.calls.received
}

func (e *engine) closeConnections() {
	e.closePools()
	e.gateway.CloseIdleConnections()
}

// stopFor stops a run whose figures can no longer be trusted. The first reason is the one that counts.
func (e *engine) stopFor(problem string) {
	e.mu.Lock()
	if len(e.problems) == 0 {
		e.problems = append(e.problems, problem)
	}
	e.mu.Unlock()
	e.giveUp()
}

func (e *engine) problemsSoFar() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.problems
}
