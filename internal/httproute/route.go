// Package httproute sends a request that was addressed to one upstream to
// another, without taking the first one's credentials along.
package httproute

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/slicex"
)

// Primary is what a policy calls the upstream that a request is addressed to, when none is configured.
const Primary = "primary"

// portableHeaders say what is asked for, and not who asks.
var portableHeaders = []string{
	"Accept", "Accept-Encoding", "Accept-Language", "Anthropic-Beta", "Anthropic-Version", "Cache-Control",
	"Content-Encoding", "Content-Range", "Content-Type", "Idempotency-Key", "If-Match", "If-Modified-Since", "If-None-Match",
	"If-Range", "If-Unmodified-Since", "Last-Event-Id", "Openai-Beta", "Range", "Traceparent", "User-Agent",
	"X-Http-Method-Override", "X-Idempotency-Key", "X-Request-Id",
}

// formatParameter is how Google's APIs are asked for a stream of events, in place of an Accept header.
const formatParameter = "alt"

// Upstream is a policies.Upstream that has been checked.
type Upstream struct {
	name    string
	base    *url.URL
	host    string
	path    string // escaped, with no slash at the end
	header  http.Header
	forward []string
}

// Table is the upstreams of a transport, with the longest paths first. It may be empty.
type Table []*Upstream

// Add checks an upstream and adds it.
func (t *Table) Add(name, baseURL string, header http.Header, forward []string) error {
	// The errors do not quote the URL, since it may hold a key.
	base, err := url.Parse(baseURL)
	switch {
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https":
		return fmt.Errorf("upstream %q: write its BaseURL like https://api.example.com/v1", name)
	case base.User != nil:
		return fmt.Errorf("upstream %q: move the user and password from its BaseURL to an Authorization header", name)
	case name == "" || t.Named(name) != nil:
		return fmt.Errorf("upstream %q: give it a name of its own; case does not count", name)
	}
	u := &Upstream{
		name: name, base: base, host: hostOf(base), path: strings.TrimRight(base.EscapedPath(), "/"),
		header: http.Header{}, forward: slices.Clone(forward),
	}
	for key, values := range header {
		u.header[http.CanonicalHeaderKey(key)] = slices.Clone(values)
	}
	*t = append(*t, u)
	slices.SortStableFunc(*t, func(a, b *Upstream) int { return len(b.path) - len(a.path) })
	return nil
}

// Named returns the upstream with the given name, or nil.
func (t Table) Named(name string) *Upstream {
	for _, u := range t {
		if strings.EqualFold(u.name, name) {
			return u
		}
	}
	return nil
}

// Check reports a name in a policy that no request could be sent to.
func (t Table) Check(name string) error {
	if name == "" || t.Named(name) != nil || len(t) == 0 && strings.EqualFold(name, Primary) {
		return nil
	}
	names := slicex.Map(t, func(u *Upstream) string { return u.name })
	return fmt.Errorf("the policy sends to %q, which is not in TransportConfig.Upstreams; %s", name, conf.Suggest(name, names))
}

// Route is where one request is addressed. In its methods a nil upstream means that same place.
type Route struct {
	name  string
	from  *Upstream // the one that the request is addressed to; nil with an empty table
	owner *Upstream // the one that its credentials are for, which differs after a redirect
	// pinned is true if a redirect has settled where the request goes.
	pinned bool
}

// Route finds the upstream that a request is addressed to.
func (t Table) Route(request *http.Request) (Route, error) {
	address := request.URL
	if address == nil {
		return Route{}, errors.New("the request has no URL")
	}
	if len(t) == 0 {
		return Route{name: hostOf(address)}, nil
	}
	from := t.containing(address)
	if from == nil {
		return Route{}, fmt.Errorf("%s://%s%s is under no BaseURL of TransportConfig.Upstreams; add one for it, or use another transport",
			address.Scheme, hostOf(address), address.EscapedPath())
	}
	// On a redirect, http.Client copies the headers of the first request.
	pinned := false
	for request.Response != nil && request.Response.Request != nil {
		request = request.Response.Request
		pinned = pinned || t.containing(request.URL) != from || request.Context().Value(reroutedKey{}) != nil
	}
	return Route{name: from.name, from: from, owner: t.containing(request.URL), pinned: pinned}, nil
}

// containing returns the upstream that address lies under, or nil. Of two with one address it prefers the one named primary.
func (t Table) containing(address *url.URL) (found *Upstream) {
	host, path := hostOf(address), address.EscapedPath()
	for _, u := range t {
		rest, under := strings.CutPrefix(path, u.path)
		if under && (rest == "" || rest[0] == '/') && u.host == host && u.base.Scheme == address.Scheme &&
			(found == nil || u.path == found.path && strings.EqualFold(u.name, Primary)) {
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

// Name returns the name of an upstream or, with an empty table, the request's host.
func (r Route) Name(to *Upstream) string {
	if to == nil {
		return r.name
	}
	return to.name
}

// Origin returns a URL with the scheme and host that a request for address has on its way to an upstream.
func (r Route) Origin(address *url.URL, to *Upstream) *url.URL {
	if to == nil || to == r.from {
		return address
	}
	return to.base
}

// KeepsCredentials reports whether a request's own credentials go with it to an upstream.
func (r Route) KeepsCredentials(to *Upstream) bool { return cmp.Or(to, r.from) == r.owner }

// FixedPath returns the path of the base URL of another upstream. A deployment that it names is that upstream's choice.
func (r Route) FixedPath(to *Upstream) string {
	if to == nil || to == r.from {
		return ""
	}
	return to.path
}

// credentialParameters are the usual names of keys in a query. A request means the same without them.
// "key" is not among them, since it may also name a record.
var credentialParameters = []string{"access_token", "api-key", "api_key", "apikey", "subscription-key"}

// CheckQuery returns an error if a request would lose a parameter, and so change its meaning, on its way to an upstream.
func (r Route) CheckQuery(address *url.URL, to *Upstream) error {
	if to == nil || to == r.from || to == r.owner {
		return nil
	}
	query, err := url.ParseQuery(address.RawQuery)
	for name := range query {
		if !slicex.ContainsFold(credentialParameters, name) && !r.keepsParameter(name, to) {
			err = errQueryLost
		}
	}
	if err != nil {
		return fmt.Errorf("not sent to %s: %w", to.name, errQueryLost)
	}
	return nil
}

// keepsParameter reports whether a query parameter goes to an upstream that the request's credentials are not for.
func (r Route) keepsParameter(name string, to *Upstream) bool {
	if name == formatParameter || slicex.ContainsFold(to.forward, name) {
		return true
	}
	// A redirect wrote this query for this upstream, but may have copied a key into it.
	return to == r.from && !slicex.ContainsFold(credentialParameters, name) && (r.owner == nil || !r.owner.base.Query().Has(name))
}

var errQueryLost = errors.New("the request's query would be lost; name its parameters in that upstream's Forward")

// Address points request, a shallow copy of the user's, at an upstream.
func (r Route) Address(request *http.Request, to *Upstream) {
	to = cmp.Or(to, r.from)
	if to == nil {
		return
	}
	foreign := !r.KeepsCredentials(to)
	header, target := make(http.Header, len(request.Header)+len(to.header)), *request.URL
	for name, values := range request.Header {
		_, replaced := to.header[http.CanonicalHeaderKey(name)]
		if !replaced && (!foreign || slicex.ContainsFold(portableHeaders, name) || slicex.ContainsFold(to.forward, name)) {
			header[name] = values
		}
	}
	maps.Copy(header, to.header)
	if to != r.from {
		target = url.URL{
			Scheme: to.base.Scheme, Host: to.base.Host, RawQuery: target.RawQuery,
			RawPath: to.path + strings.TrimPrefix(target.EscapedPath(), r.from.path),
		}
		target.Path, _ = url.PathUnescape(target.RawPath) // both parts came from EscapedPath
		request.Host = ""
	}
	if foreign || to.base.RawQuery != "" {
		query := target.Query()
		maps.DeleteFunc(query, func(name string, _ []string) bool { return foreign && !r.keepsParameter(name, to) })
		maps.Copy(query, to.base.Query())
		target.RawQuery = query.Encode()
	}
	if foreign {
		request.Trailer = nil
	}
	request.Header, request.URL = header, &target
}

// Return makes an upstream's response to a request for sent safe to hand to the sender of original.
func (r Route) Return(response *http.Response, sent *url.URL, original *http.Request, to *Upstream) {
	// The request that was sent may hold the upstream's key.
	response.Request = original
	if to != nil && to != r.from {
		// A cookie jar would offer the cookie to the upstream that was first addressed.
		response.Header.Del("Set-Cookie")
		noteRedirect(response, sent)
	}
}
