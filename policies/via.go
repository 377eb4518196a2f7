package policies

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/drover/drover/internal/conf"
)

// Via sends the attempts under it through a gateway of your own.
type Via struct {
	// URL is the gateway's base, such as http://127.0.0.1:8080. In a file it may stand alone.
	URL string `json:"url"`
}

// NewVia returns the layer that "via: url" stands for.
func NewVia(url string) *Via { return &Via{URL: url} }

// Kind implements [Layer].
func (*Via) Kind() string { return "via" }

// bind reads a lone URL too, and keeps one that may hold a secret out of its errors.
func (v *Via) bind(node *conf.Node) error {
	var err error
	if node.Kind == conf.Scalar {
		v.URL = node.Text
	} else {
		err = conf.BindPlain(node, v)
	}
	if err == nil {
		err = node.Locate(v.Validate())
	}
	if placed, ok := errors.AsType[*conf.Error](err); ok && strings.ContainsAny(placed.Value, "@?#") {
		placed.Value = ""
	}
	return err
}

// Validate checks the settings.
func (v *Via) Validate() error {
	parsed, err := url.Parse(v.URL)
	switch {
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "":
		return conf.Problem("url", "must be an http or https URL, such as http://127.0.0.1:8080")
	case parsed.User != nil:
		return conf.Problem("url", "holds a user name or a password, which results would show; remove it")
	case strings.ContainsAny(v.URL, "?#"):
		return conf.Problem("url", "is a base that request paths are added to; remove what starts at ? or #")
	case parsed.Port() != "":
		if port, err := strconv.ParseUint(parsed.Port(), 10, 16); err != nil || port == 0 {
			return conf.Problem("url", "its port must be from 1 to 65535")
		}
	}
	return nil
}

// Branches implements [Router].
func (v *Via) Branches() []Branch { return []Branch{{Target: Target{Via: v.URL}}} }

// Build implements [Layer].
func (*Via) Build(site *Site) Handler { return site.Branches()[0] }
