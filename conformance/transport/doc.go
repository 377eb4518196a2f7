// Package transport tests the production transport against other libraries: plain
// net/http, the official MCP client, and Prometheus.
package transport
