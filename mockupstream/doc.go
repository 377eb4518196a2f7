// Package mockupstream is a model of an API that fails on purpose. It decides what becomes
// of each attempt and does no I/O: the simulator calls it directly, and package server
// carries its decisions out over HTTP.
//
// The model has no clock. Every method is told the time, and whatever is to happen later goes
// on a timer heap that the driver fires. An [Attempt] passes through these steps, and any of
// them may end it:
//
//  1. It crosses the network, and the faults that it meets are drawn (inject.go).
//  2. Its key, model, quota and rate limit are checked (admission.go).
//  3. It waits for a worker of its replica (queue.go), and holds it for the upstream's latency (service.go).
//  4. If the upstream has a [Backend], it holds the worker until that ends its [Work] (backend.go).
//  5. The [Response] crosses the network to the [Caller].
//
// The table in kind.go says which step each kind of fault acts on.
package mockupstream
