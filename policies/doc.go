// Package policies holds what a client does to survive a failing upstream:
// timeouts, retries, circuit breakers, limiters, fallback and more.
//
// # The model
//
// A call is one thing that a user wants done, and an attempt is one request that is
// sent for it. A [Layer] is the settings of one mechanism, and a [Policy] is a list of
// layers, outermost first. A [Call] goes down through the layers, each of which may
// pass it on any number of times, and a [Result] comes back up. Order therefore matters:
//
//	policies.Policy{
//		policies.NewTimeout(30 * time.Second), // bounds the whole call
//		policies.NewRetry(),
//		policies.NewTimeout(3 * time.Second), // bounds each attempt
//	}
//
// [Parse] and [ParseNamed] read the same from YAML, and [NewTransport] runs a policy as an
// http.RoundTripper. [Policy.Review] gives its worst case, [Policy.With] changes its
// settings by path, and [Policy.Walk] lists its layers. A policy holds no state, so
// any number of transports and goroutines may use one.
//
// # Writing a layer
//
// A layer's Build method is called once for each client. It gets a [Site], and returns a
// [Handler] that wraps [Site.Next]. The handler is plain blocking Go that gets time,
// waiting, spawning and randomness only from its call. The same code therefore runs on
// the wall clock, in a service or the live engine, and on the simulator's virtual one.
// What it remembers across calls is made with [State], and within one call with
// [CallState]. A layer that holds other layers is a [Router], and one that stands for
// others is an [Expander]. [Register] lets files name it.
//
// Return the [Result] that you were given, since it identifies the response, and make no attempt
// after one that is Committed. Under a [Balance] a layer is built once for each member: [Site.Member]
// says which, [Site.Refuse] has that member passed over, and [PoolState] spans all of them.
//
// # Driving a policy
//
// [Fleet], [Env], [WallEnv], [Call.Begin] and [ResultOf] are for code that supplies the clock and
// sends the attempts, as the transport and drover's two engines do. A service needs none of them.
package policies
