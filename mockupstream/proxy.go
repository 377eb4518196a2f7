package mockupstream

import (
	"net/url"

	"github.com/drover/drover/internal/conf"
)

// ProxyURL is the base URL of a real service.
type ProxyURL string

// Validate refuses all that is not a base URL. The URL is saved with the results, so it must hold no credential.
func (p ProxyURL) Validate() error {
	switch base := p.URL(); {
	case base == nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "":
		return conf.Problem("", "not a base URL; write it like http://127.0.0.1:8000")
	case base.User != nil:
		return conf.Problem("", "holds credentials, which would be saved with the results; remove them, and let the client send its own")
	case base.RawQuery != "" || base.Fragment != "":
		return conf.Problem("", "has a query or a fragment; remove it, since each request brings its own")
	}
	return nil
}

// URL is nil unless p is a URL.
func (p ProxyURL) URL() *url.URL {
	base, err := url.Parse(string(p))
	if err != nil {
		return nil
	}
	return base
}

// IsProxy reports whether a real service makes the upstream's responses.
func (c *Config) IsProxy() bool { return c.Proxy != "" }

// dropsAbandoned is always true for a proxy, which passes a caller's leaving on to the real service.
func (c *Config) dropsAbandoned() bool { return c.Capacity.DropAbandoned || c.IsProxy() }

// checkProxy refuses the keys that could have no effect on a real response.
func (c *Config) checkProxy() error {
	const itsOwn = "the real service decides that; remove it"
	for _, key := range []struct {
		name, remedy string
		set          bool
	}{
		{"steps", "put them on another upstream, with this one as a step", len(c.Steps) > 0},
		{"network", "use latency to add a delay", !c.Network.IsZero()},
		{"token_delay", itsOwn, !c.TokenDelay.IsZero()},
		{"models", itsOwn, len(c.Models) > 0},
		{"conflicts", itsOwn, c.Conflicts},
	} {
		if key.set && c.IsProxy() {
			return conf.Problem(key.name, "does not go with proxy; %s", key.remedy)
		}
	}
	return nil
}
