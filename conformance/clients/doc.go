// Package clients checks the mock, and the presets that model them, against real
// client libraries. It is a package of its own because the Go SDKs are slow to compile.
package clients
