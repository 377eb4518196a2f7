package server

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/drover/drover/mockupstream"
)

// A path may hold keys, ids and control characters, so only a few short words of it are kept.
const (
	maxNamedRoutes = 8
	maxSegments    = 5
	otherRoutes    = "other routes"
)

var (
	plainSegment = regexp.MustCompile(`^(?:[a-z_]{0,20}|v\d(?:beta\d?)?)$`)
	plainMethod  = regexp.MustCompile(`^[A-Z]{3,7}$`)
)

// Unserved counts, by route, the requests that never became attempts because the
// mock has no such route or their bodies were too large. Its text is safe to report.
type Unserved map[string]int64

// Total is the number of requests.
func (u Unserved) Total() (total int64) {
	for _, count := range u {
		total += count
	}
	return total
}

// String lists the routes, the most used first, as in "54 to POST /v1/images/edits, 1 to GET /v1/files/*".
func (u Unserved) String() string {
	routes := slices.SortedFunc(maps.Keys(u), func(a, b string) int { return cmp.Or(cmp.Compare(u[b], u[a]), cmp.Compare(a, b)) })
	for i, route := range routes {
		routes[i] = fmt.Sprintf("%d to %s", u[route], route)
	}
	return strings.Join(routes, ", ")
}

// Unserved returns the requests that the upstreams could not serve. Hold the lock, or call it after [Server.Close].
func (s *Server) Unserved() Unserved { return s.unserved }

// countUnserved notes a request that is refused for its route or its size. It ignores other refusals.
func (e *endpoint) countUnserved(r *http.Request, status int) {
	// Browsers and readiness checks ask for these, and they are no part of a client's work.
	isProbe := (r.Method == http.MethodGet || r.Method == http.MethodHead) && (r.URL.Path == "/" || r.URL.Path == "/favicon.ico")
	var note string
	switch {
	case status == http.StatusRequestEntityTooLarge:
		note = " with too large a body"
	case isProbe || status != http.StatusNotFound && status != http.StatusMethodNotAllowed:
		return
	}
	s, route := e.server, routeName(r)
	if len(s.endpoints) > 1 {
		route += " at " + e.upstream.Name
	}
	route += note
	s.config.Lock.Lock()
	defer s.config.Lock.Unlock()
	if s.unserved[route] == 0 && len(s.unserved) >= maxNamedRoutes {
		route = otherRoutes
	}
	s.unserved[route]++
}

// routeName has no query, and a * for each part of the path that is not a plain word.
func routeName(r *http.Request) string {
	method, key := r.Method, mockupstream.KeyOf(r.Header)
	if !plainMethod.MatchString(method) {
		method = "*"
	}
	segments := strings.SplitN(r.URL.Path, "/", 1+maxSegments+1)
	for i, segment := range segments {
		if !plainSegment.MatchString(segment) || segment == key && key != "" {
			segments[i] = "*"
		}
	}
	return method + " " + strings.Join(segments, "/")
}
