package mockupstream

import (
	"net/http"

	"github.com/drover/drover/policies"
)

// Kind is a fault other than an error status.
type Kind string

// The kinds.
const (
	Timeout     Kind = "timeout"      // no response, ever
	Reset       Kind = "reset"        // a TCP reset
	Refuse      Kind = "refuse"       // the connection is refused
	ConnectHang Kind = "connect_hang" // the connection is never accepted
	Latency     Kind = "latency"      // more service time
	Freeze      Kind = "freeze"       // held until the window ends
	ErrorBody   Kind = "error_body"   // 200 with an error object
	Malformed   Kind = "malformed"    // 200 with broken JSON
	StreamError Kind = "stream_error" // an error event
	Truncate    Kind = "truncate"     // a clean close with no end marker
	Stall       Kind = "stall"        // only keep-alives
)

// effect is the step of an attempt that a kind of fault acts on.
type effect uint8

const (
	noEffect     effect = iota
	slowsDown           // the attempt goes on, and may meet another fault
	noConnection        // it is never sent
	noResponse          // it is sent, but not served
	breaksBody          // it is served, and gets a 200 with a bad body, even if it asked for a stream
	breaksStream        // it is served, and its stream breaks after Fault.After chunks
)

// behavior is all that the model needs to know about a kind of fault.
type behavior struct {
	effect effect
	// hangs is true if the caller is left waiting until it gives up.
	hangs bool
	// outcome and body are what a client makes of a fault that does not hang.
	outcome policies.Outcome
	body    policies.BodyFault
}

// kinds defines the kinds. To add one, give it a constant and a row, and write its bytes in package server.
var kinds = []struct {
	kind Kind
	behavior
}{
	{Timeout, behavior{effect: noResponse, hangs: true}},
	{Reset, behavior{effect: noResponse, outcome: policies.Network}},
	{Refuse, behavior{effect: noConnection, outcome: policies.Network}},
	{ConnectHang, behavior{effect: noConnection, hangs: true}},
	{Latency, behavior{effect: slowsDown}},
	{Freeze, behavior{effect: slowsDown}},
	{ErrorBody, behavior{effect: breaksBody, outcome: http.StatusInternalServerError, body: policies.ContentFault}},
	{Malformed, behavior{effect: breaksBody, outcome: policies.Network, body: policies.ContentFault}},
	{StreamError, behavior{effect: breaksStream, outcome: http.StatusInternalServerError, body: policies.ContentFault}},
	{Truncate, behavior{effect: breaksStream, outcome: policies.Network, body: policies.ContentFault}},
	{Stall, behavior{effect: breaksStream, hangs: true}},
}

// Choices implements conf.Chooser.
func (Kind) Choices() (names []string) {
	for _, row := range kinds {
		names = append(names, string(row.kind))
	}
	return names
}

// behavior is zero for the empty kind, which a status fault has.
func (k Kind) behavior() behavior {
	for _, row := range kinds {
		if row.kind == k {
			return row.behavior
		}
	}
	return behavior{}
}
