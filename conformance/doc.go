// Package conformance checks drover against real clients, gateways and rival
// libraries. It is a module of its own, so that users never inherit those.
package conformance
