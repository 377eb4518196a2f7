package envoy

import (
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/drover/drover/policies"
)

// moment is a call's visit to the layer, which gives the time and random draws.
type moment struct {
	*policies.Call
	site *policies.Site
}

func (m moment) draw() float64 { return m.Random(m.site) }

// detector is one proxy's view of the hosts.
type detector struct {
	*OutlierDetection
	size int

	mu        sync.Mutex
	hosts     []*host // those that have been picked so far
	byMember  map[int]*host
	ejected   int
	nextSweep time.Duration // 0 before the first call
}

// Reconfigure implements [policies.Reconfigurer]. New settings start afresh, as a changed cluster does in Envoy.
func (d *detector) Reconfigure(layer policies.Layer) bool {
	return *layer.(*OutlierDetection) == *d.OutlierDetection
}

type host struct {
	failures, gatewayFailures, localFailures int // in a row
	requests, successes                      int // in this interval

	ejected    bool
	until      time.Duration
	returnedAt time.Duration
	ejections  int // multiplies the time of the next one
}

func (d *detector) host(member int) *host {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byMember[member] == nil {
		d.byMember[member] = new(host)
		d.hosts = append(d.hosts, d.byMember[member])
	}
	return d.byMember[member]
}

func (d *detector) admits(at moment, h *host) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.catchUp(at)
	// Envoy takes a cluster to be overprovisioned by this factor, and never panics while that covers the loss.
	const overprovisioning = 1.4
	healthy := 100 * float64(d.size-d.ejected) / float64(d.size)
	return !h.ejected || healthy < d.PanicThreshold && healthy*overprovisioning < 100
}

// statusOf returns the status that Envoy counts for a result, or 0 for none, and whether Envoy made it up itself.
func statusOf(result policies.Result) (status int, local bool) {
	switch {
	case result.Outcome == policies.OK || result.Committed || result.Body != 0:
		return http.StatusOK, false
	case result.Outcome == policies.TimedOut:
		return http.StatusGatewayTimeout, true
	case result.Outcome == policies.Network:
		return http.StatusServiceUnavailable, true
	case result.Outcome == policies.Quota:
		return http.StatusTooManyRequests, false
	case result.Outcome.IsStatus():
		return int(result.Outcome), false
	}
	return 0, false
}

func (d *detector) record(at moment, h *host, result policies.Result) {
	status, local := statusOf(result)
	if status == 0 {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.catchUp(at)
	if d.SplitLocal {
		d.count(at, h, &h.localFailures, local, d.ConsecutiveLocal)
		if local {
			return
		}
	}
	failed := status >= http.StatusInternalServerError
	h.requests++
	if !failed {
		h.successes++
	}
	d.count(at, h, &h.gatewayFailures, status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout, d.ConsecutiveGateway)
	d.count(at, h, &h.failures, failed, d.Consecutive5xx)
}

// count extends or ends a streak. One that reaches its length starts again, even if the host could not be ejected.
func (d *detector) count(at moment, h *host, streak *int, failed bool, rule Streak) {
	if !failed {
		*streak = 0
		return
	}
	*streak++
	if *streak == rule.Failures {
		*streak = 0
		d.eject(at, h, at.Now(), rule.Enforcing)
	}
}

func (d *detector) eject(at moment, h *host, now time.Duration, enforcing int) {
	hasRoom := 100*(d.ejected+1) <= d.MaxEjectionPercent*d.size || d.AlwaysEjectOne && d.ejected == 0
	if h.ejected || !hasRoom || enforcing == 0 || 100*at.draw() >= float64(enforcing) {
		return
	}
	base, most := d.BaseEjectionTime.Std(), d.MaxEjectionTime.Std()
	if time.Duration(h.ejections)*base < most+base {
		h.ejections++
	}
	d.ejected++
	h.ejected, h.until = true, now+min(base*time.Duration(h.ejections), most)+time.Duration(at.draw()*float64(d.Jitter))
}

// catchUp makes the sweeps that Envoy's timer would have made by now.
func (d *detector) catchUp(at moment) {
	now, interval := at.Now(), d.Interval.Std()
	if d.nextSweep == 0 {
		// Proxies start at different times, so their sweeps are not in step.
		d.nextSweep = now + 1 + time.Duration(at.draw()*float64(interval-1))
	}
	for d.nextSweep <= now {
		due := min(d.sweep(at, d.nextSweep), now)
		d.nextSweep += max(1, (due-d.nextSweep)/interval) * interval
	}
}

// sweep returns the time before which a later sweep has nothing to do.
func (d *detector) sweep(at moment, now time.Duration) (idleUntil time.Duration) {
	for _, h := range d.hosts {
		if h.ejected && h.until <= now {
			d.ejected--
			h.ejected, h.returnedAt, h.failures, h.gatewayFailures, h.localFailures = false, now, 0, 0, 0
		}
	}
	d.judgeRates(at, now)
	idleUntil = policies.Forever
	for _, h := range d.hosts {
		h.requests, h.successes = 0, 0
		if h.ejected {
			idleUntil = min(idleUntil, h.until)
		} else if h.ejections > 0 {
			idleUntil = now
			if h.returnedAt < now {
				h.ejections--
			}
		}
	}
	return idleUntil
}

func (h *host) successRate() float64 { return 100 * float64(h.successes) / float64(h.requests) }

// judged returns the hosts that a rule applies to in this interval.
func (d *detector) judged(rule RateRule) (hosts []*host) {
	if rule.IsZero() {
		return nil
	}
	for _, h := range d.hosts {
		if !h.ejected && h.requests >= max(1, rule.Requests) {
			hosts = append(hosts, h)
		}
	}
	if len(hosts) < rule.Hosts {
		return nil
	}
	return hosts
}

func (d *detector) judgeRates(at moment, now time.Duration) {
	compared, measured := d.judged(d.SuccessRate), d.judged(d.FailurePercentage)
	var sum, squares float64
	for _, h := range compared {
		sum += h.successRate()
	}
	mean := sum / float64(len(compared))
	for _, h := range compared {
		squares += (h.successRate() - mean) * (h.successRate() - mean)
	}
	for _, h := range compared {
		if h.successRate() < mean-d.SuccessRate.Threshold*math.Sqrt(squares/float64(len(compared))) {
			d.eject(at, h, now, d.SuccessRate.Enforcing)
		}
	}
	for _, h := range measured {
		if 100-h.successRate() >= d.FailurePercentage.Threshold {
			d.eject(at, h, now, d.FailurePercentage.Enforcing)
		}
	}
}
