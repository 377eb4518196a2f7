package httproute

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// reroutedKey marks the Request of a redirect that came from another upstream than the one addressed.
// http.Client links the next request to that redirect, which is how [Table.Route] learns of it.
type reroutedKey struct{}

// noteRedirect prepares a response from another upstream than the one addressed, in case it is followed.
func noteRedirect(response *http.Response, sent *url.URL) {
	location := response.Header.Get("Location")
	if response.StatusCode/100 != 3 || location == "" {
		return
	}
	response.Request = response.Request.WithContext(context.WithValue(response.Request.Context(), reroutedKey{}, true))
	// http.Client would resolve a relative Location against the upstream first addressed.
	if target, err := url.Parse(location); err == nil && !target.IsAbs() {
		base := *sent
		base.RawQuery = "" // it may hold the upstream's key
		response.Header.Set("Location", base.ResolveReference(target).String())
	}
}

// CheckRedirect returns an error if a redirect has sent the request to another address than the upstream's.
// Sending it there all the same could bring the same redirect again, without end.
func (r Route) CheckRedirect(to *Upstream) error {
	if !r.pinned || to == nil || to.host == r.from.host && to.path == r.from.path && to.base.Scheme == r.from.base.Scheme {
		return nil
	}
	return fmt.Errorf("not sent to %s: a redirect points at %s", to.name, r.from.name)
}
