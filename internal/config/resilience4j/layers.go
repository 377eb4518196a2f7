package resilience4j

import (
	"cmp"
	"strconv"
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/policies"
)

func (b *builder) notModelled(c chain, key, reason string) {
	if v := c.get(key); v.set {
		b.policy.NotModelledf(v.Node, "%s: %s", key, reason)
	}
}

func (b *builder) retry(c chain) policies.Layer {
	attempts, wait := c.get("maxAttempts").whole(3, 1), b.interval(c, retryInterval)
	retry := policies.NewRetry()
	retry.MaxRetries, retry.RetryAfter = policies.Retries(attempts-1), policies.IgnoreHint
	retry.IgnoreHints = []policies.HintKind{policies.ShouldRetryHint}
	retry.BaseDelay, retry.Multiplier, retry.MaxDelay = wait.Wait, cmp.Or(wait.Multiplier, 1), wait.limit()
	retry.Jitter, retry.Cap = policies.JitterOf(policies.Share(wait.Factor)), policies.CapAfterJitter
	retry.RetryExcept = b.ignored(c.get("ignoreExceptions"), value{})
	retry.RetryOn = b.counted(c.get("retryExceptions"), c.get("retryExceptionPredicate"))
	if len(retry.RetryOn) == 0 {
		retry.MaxRetries, retry.RetryOn = 0, everything
	}
	refused := policies.Result{Outcome: policies.BreakerOpen}
	_, breakerOutside := b.lastLayer().(*breaker)
	if b.applied[breakerModule] != "" && !breakerOutside && retry.MaxRetries > 0 && retry.RetryOn.Has(refused) && !retry.RetryExcept.Has(refused) {
		b.policy.Hazardf(c.at(), "the retry also repeats calls that the open breaker refuses; add CallNotPermittedException to its ignoreExceptions")
	}
	b.notModelled(c, "resultPredicate", "it retries answers that threw nothing")
	b.notModelled(c, "intervalBiFunction", "it replaces the wait")
	b.addKey(c, "maxAttempts", wholeKey(attempts, 1, "1..8"))
	b.addIntervalKeys(c, retryInterval, wait)
	return retry
}

func (b *builder) lastLayer() policies.Layer {
	if len(b.policy.Layers) == 0 {
		return nil
	}
	return b.policy.Layers[len(b.policy.Layers)-1]
}

func (b *builder) breaker(c chain) policies.Layer {
	const leastPercent = 0.001
	layer := &breaker{
		Window:        c.get("slidingWindowSize").whole(100, 1),
		TimeBased:     c.get("slidingWindowType").choice("COUNT_BASED", "TIME_BASED") == "TIME_BASED",
		MinCalls:      c.get("minimumNumberOfCalls").whole(100, 1),
		FailureRate:   c.get("failureRateThreshold").number(50, leastPercent, 100),
		SlowRate:      c.get("slowCallRateThreshold").number(100, leastPercent, 100),
		SlowCall:      c.get("slowCallDurationThreshold").duration(time.Minute, time.Nanosecond),
		OpenFor:       b.interval(c, openInterval),
		Automatic:     c.get("automaticTransitionFromOpenToHalfOpenEnabled").flag(),
		Probes:        c.get("permittedNumberOfCallsInHalfOpenState").whole(10, 1),
		HalfOpenFor:   policies.Duration(c.get("maxWaitDurationInHalfOpenState").duration(0, 0).Std().Truncate(time.Millisecond)),
		ClosesAfterIt: c.get("transitionToStateAfterWaitDuration").choice("OPEN", "CLOSED") == "CLOSED",
		Ignore:        b.ignored(c.get("ignoreExceptions"), c.predicate("ignoreExceptionPredicate", "ignoreExceptions")),
		Record:        b.counted(c.get("recordExceptions"), c.predicate("recordFailurePredicate", "recordExceptions")),
	}
	b.checkBreaker(c, layer)
	b.addKey(c, "failureRateThreshold", percentKey(layer.FailureRate, "10..100"))
	b.addKey(c, "slidingWindowSize", wholeKey(layer.Window, 1, "5..200"))
	b.addKey(c, "minimumNumberOfCalls", wholeKey(layer.MinCalls, 1, ""))
	b.addKey(c, "permittedNumberOfCallsInHalfOpenState", wholeKey(layer.Probes, 1, ""))
	b.addKey(c, "slowCallRateThreshold", percentKey(layer.SlowRate, ""))
	b.addKey(c, "slowCallDurationThreshold", durationKey(layer.SlowCall, time.Millisecond, ""))
	b.addKey(c, "maxWaitDurationInHalfOpenState", durationKey(layer.HalfOpenFor, 0, ""))
	b.addIntervalKeys(c, openInterval, layer.OpenFor)
	return layer
}

// predicate returns a breaker's predicate, unless a later level drops it by writing the list that goes with it.
func (c chain) predicate(key, list string) (found value) {
	for _, l := range c.levels {
		if l.values[key].set || l.values[list].set {
			found = l.values[key]
		}
	}
	return found
}

func (b *builder) checkBreaker(c chain, layer *breaker) {
	for _, l := range c.levels {
		if l.values[exponentialKey].flag() && l.values[randomizedKey].flag() {
			b.policy.Rejectf(l.values[randomizedKey].Node, "resilience4j refuses a breaker with both %s and %s; keep one", exponentialKey, randomizedKey)
		}
	}
	if least := c.get("minimumNumberOfCalls"); least.set && !layer.TimeBased && layer.MinCalls > layer.Window {
		b.policy.Hazardf(least.Node, "minimumNumberOfCalls is lowered to the slidingWindowSize of %d", layer.Window)
	}
	if rate := c.get("slowCallRateThreshold"); rate.set && layer.SlowRate < 100 && !c.get("slowCallDurationThreshold").set {
		b.policy.Hazardf(rate.Node, "no call counts as slow before 60 s; set slowCallDurationThreshold")
	}
	if state := c.get("initialState"); state.set && !config.Relaxed(state.text, "closed") {
		b.notModelled(c, "initialState", "the breaker starts closed here")
	}
	b.notModelled(c, "recordResultPredicate", "it records answers that threw nothing")
}

func (b *builder) rateLimiter(c chain) policies.Layer {
	limit := c.get("limitForPeriod").whole(50, 1)
	layer := &rateLimiter{
		Limit:    int64(limit),
		Period:   c.get("limitRefreshPeriod").duration(500*time.Nanosecond, time.Nanosecond),
		Timeout:  c.get("timeoutDuration").duration(5*time.Second, 0),
		Blocking: b.policy.Assume("calls", "blocking", "blocking, or reactive for a Mono or a Flux", "blocking", "reactive") == "blocking",
	}
	if !c.get("limitRefreshPeriod").set {
		b.policy.Hazardf(c.at(), "the rate limiter limits nothing, since its period is 500 ns unless limitRefreshPeriod is set")
	}
	b.addKey(c, "limitForPeriod", wholeKey(limit, 1, ""))
	b.addKey(c, "limitRefreshPeriod", durationKey(layer.Period, time.Millisecond, ""))
	b.addKey(c, "timeoutDuration", durationKey(layer.Timeout, 0, ""))
	return layer
}

func (b *builder) timeLimiter(c chain) policies.Layer {
	limit := c.get("timeoutDuration").duration(time.Second, time.Millisecond)
	if b.applied[bulkheadModule] != "" || b.applied[threadPoolModule] != "" {
		b.policy.NotModelledf(c.at(), "a CompletableFuture that times out runs on and keeps its place in the bulkhead; here the place is freed at once")
	}
	key := durationKey(limit, time.Millisecond, "")
	key.Factor = 4
	b.addKey(c, "timeoutDuration", key)
	return policies.NewTimeout(limit.Std())
}

func (b *builder) bulkhead(c chain) policies.Layer {
	layer, wait := policies.NewBulkhead(c.get("maxConcurrentCalls").whole(25, 1)), c.get("maxWaitDuration").duration(0, 0)
	if wait > 0 {
		layer.MaxWait = &wait
	}
	b.addKey(c, "maxConcurrentCalls", wholeKey(layer.MaxConcurrent, 1, ""))
	b.addKey(c, "maxWaitDuration", durationKey(wait, 0, ""))
	return layer
}

func (b *builder) threadPool(c chain) policies.Layer {
	most, core, queue := c.get("maxThreadPoolSize"), c.get("coreThreadPoolSize"), c.get("queueCapacity").whole(100, 0)
	var processors int
	if !most.set || !core.set {
		var err error
		processors, err = strconv.Atoi(b.policy.Assume("processors", "4", "the number of them, which sizes a thread pool"))
		if err != nil || processors < 1 {
			b.policy.FailAssumption("processors", "expected a whole number of 1 or more")
		}
	}
	threads, kept := most.whole(processors, 1), core.whole(max(1, processors-1), 1)
	switch {
	case core.set && kept > threads:
		b.policy.Rejectf(core.Node, "resilience4j refuses a coreThreadPoolSize above maxThreadPoolSize")
	case kept < threads && queue > 0:
		b.policy.NotModelledf(c.at(), "the pool grows from %d threads to %d only once its queue is full; here it always has %d", kept, threads, threads)
	}
	b.addKey(c, "maxThreadPoolSize", wholeKey(threads, 1, ""))
	b.addKey(c, "queueCapacity", wholeKey(queue, 0, ""))
	return &policies.Bulkhead{MaxConcurrent: threads, Queue: &queue}
}
