// Package transport tests the production transport against other libraries: plain
// net/http, the official MCP client, and Prometheus.
//
// It sends every method, redirects, conditional requests, uploads, trailers, event streams and MCP sessions to a
// healthy server, over HTTP/1.1 and HTTP/2. Both ends must see the same through every layer as through net/http alone.
package transport
