// Package policies holds the things that a client does to survive a failing
// upstream: timeouts, retries, circuit breakers, limiters, fallback and more.
//
// A [Layer] is one mechanism and a [Policy] is a list of them, outermost first.
// A layer is plain blocking Go that gets time, waiting, spawning and randomness
// only from the [Call] that it is handed. The same code therefore runs on the
// wall clock, in a service or the live engine, and on the simulator's virtual one.
package policies
