// Package clients checks the mock, and the presets that model them, against real
// client libraries. It is a package of its own because the Go SDKs are slow to compile.
//
// The Go libraries run in virtual time, which also checks the two SDKs' timeouts of ten minutes.
// For openai-node and urllib3, each wait is recorded and then skipped.
package clients
