package policies

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
)

// Upstream is a provider that a [Transport] can send requests to.
//
// A request that falls back from one upstream to another keeps its method, its
// body and the part of its path after the base URL. Any header or query
// parameter could be a credential, so it keeps only the headers that describe
// the request (see docs/library.md), and what Forward names.
type Upstream struct {
	// BaseURL is as an SDK takes it, such as https://api.example.com/v1. Its query is added to each request.
	BaseURL string
	// Header is set on each request to this upstream, and on no other.
	Header http.Header
	// Forward names further headers and query parameters that may come along from another upstream.
	Forward []string
}

// ownUpstream is what a policy calls the upstream that a request is addressed to, when none is configured.
const ownUpstream = "primary"

// portableHeaders say what is asked for, and not who asks.
var portableHeaders = []string{
	"Accept", "Accept-Encoding", "Accept-Language", "Anthropic-Beta", "Anthropic-Version", "Cache-Control",
	"Content-Encoding", "Content-Type", "Idempotency-Key", "If-Match", "If-Modified-Since", "If-None-Match",
	"If-Range", "If-Unmodified-Since", "Last-Event-Id", "Openai-Beta", "Range", "Traceparent", "User-Agent",
	"X-Idempotency-Key", "X-Request-Id",
}

// upstream is an [Upstream] that has been checked. Nil is the request's own address.
type upstream struct {
	name    string
	base    *url.URL
	host    string
	path    string // escaped, with no slash at the end
	header  http.Header
	forward []string
}

// upstreams is sorted with the longest paths first.
type upstreams []*upstream

func parseUpstreams(configured map[string]Upstream) (all upstreams, err error) {
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		given := configured[name]
		// The URL is not quoted, since it may hold a key.
		base, err := url.Parse(given.BaseURL)
		switch {
		case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https":
			return nil, fmt.Errorf("upstream %q: write its BaseURL like https://api.example.com/v1", name)
		case base.User != nil:
			return nil, fmt.Errorf("upstream %q: move the user and password from its BaseURL to an Authorization header", name)
		case name == "" || all.named(name) != nil:
			return nil, fmt.Errorf("upstream %q: give it a name of its own; case does not count", name)
		}
		u := &upstream{
			name: name, base: base, host: hostOf(base), path: strings.TrimRight(base.EscapedPath(), "/"),
			header: http.Header{}, forward: slices.Clone(given.Forward),
		}
		for key, values := range given.Header {
			u.header[http.CanonicalHeaderKey(key)] = slices.Clone(values)
		}
		all = append(all, u)
	}
	slices.SortStableFunc(all, func(a, b *upstream) int { return len(b.path) - len(a.path) })
	return all, nil
}

func (all upstreams) named(name string) *upstream {
	for _, u := range all {
		if strings.EqualFold(u.name, name) {
			return u
		}
	}
	return nil
}

// check reports a target of the policy that a transport cannot send to.
func (all upstreams) check(target Target) error {
	if target.Via != "" {
		return errors.New("the policy has a via layer, which is for testing a gateway; remove it and address requests to the gateway")
	}
	if target.Upstream == "" || all.named(target.Upstream) != nil || len(all) == 0 && strings.EqualFold(target.Upstream, ownUpstream) {
		return nil
	}
	var names []string
	for _, u := range all {
		names = append(names, u.name)
	}
	return fmt.Errorf("the policy falls back to %q, which is not in TransportConfig.Upstreams; %s",
		target.Upstream, conf.Suggest(target.Upstream, names))
}

// holding returns the upstream that address lies under, or nil. Of two with one address it prefers the one named primary.
func (all upstreams) holding(address *url.URL) (found *upstream) {
	host, path := hostOf(address), address.EscapedPath()
	for _, u := range all {
		rest, under := strings.CutPrefix(path, u.path)
		if under && (rest == "" || rest[0] == '/') && u.host == host && u.base.Scheme == address.Scheme &&
			(found == nil || u.path == found.path && strings.EqualFold(u.name, ownUpstream)) {
			found = u
		}
	}
	return found
}

// hostOf gives one spelling to all the ways of writing a host.
func hostOf(address *url.URL) string {
	if address.Scheme == "https" {
		return strings.ToLower(strings.TrimSuffix(address.Host, ":443"))
	}
	return strings.ToLower(strings.TrimSuffix(address.Host, ":80"))
}

// address turns request, a shallow copy of one that was addressed to from, into one for u.
// If it is foreign, its credentials were meant for another upstream.
func (u *upstream) address(request *http.Request, from *upstream, foreign bool) {
	header, target := make(http.Header, len(request.Header)+len(u.header)), *request.URL
	for name, values := range request.Header {
		_, replaced := u.header[http.CanonicalHeaderKey(name)]
		if !replaced && (!foreign || hasName(portableHeaders, name) || hasName(u.forward, name)) {
			header[name] = values
		}
	}
	maps.Copy(header, u.header)
	if u != from {
		target = url.URL{
			Scheme: u.base.Scheme, Host: u.base.Host, RawQuery: target.RawQuery,
			RawPath: u.path + strings.TrimPrefix(target.EscapedPath(), from.path),
		}
		target.Path, _ = url.PathUnescape(target.RawPath) // both parts came from EscapedPath
		request.Host = ""
	}
	if foreign || u.base.RawQuery != "" {
		query := target.Query()
		maps.DeleteFunc(query, func(name string, _ []string) bool { return foreign && !hasName(u.forward, name) })
		maps.Copy(query, u.base.Query())
		target.RawQuery = query.Encode()
	}
	if foreign {
		request.Trailer = nil
	}
	request.Header, request.URL = header, &target
}
