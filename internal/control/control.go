// Package control is the HTTP API with which a test changes, resets and reads running mock upstreams.
package control

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/mux"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/loopback"
	"github.com/drover/drover/mockupstream"
	"github.com/drover/drover/reports/metrics"
)

const (
	controlPrefix  = "/drover/"
	metricsPath    = "/metrics"
	maxControlBody = 64 << 10
	controlHelp    = "the routes are GET /drover/counts, PUT /drover/faults, POST /drover/reset and GET /metrics"
)

// Target is the running upstreams. Its methods are called from any goroutine.
type Target interface {
	Counts() metrics.Counts
	Reset()
	// SetFaults replaces an upstream's faults with ones whose windows count from now.
	SetFaults(upstream int, faults []mockupstream.Fault)
}

// API is the control API of one set of upstreams.
type API struct {
	Target    Target
	Upstreams conf.Named[mockupstream.Config]
	// AllowRemote accepts a Host header that is not loopback.
	AllowRemote bool
}

// Serves reports whether a path belongs to the control API, and so never reaches an upstream.
func Serves(path string) bool { return path == metricsPath || strings.HasPrefix(path, controlPrefix) }

// Handler returns the API as it is served on one upstream's port.
func (a API) Handler(upstream int) http.Handler {
	router := mux.NewRouter()
	router.Handle(metricsPath, prometheusHandler(a.Target)).Methods(http.MethodGet)
	router.HandleFunc(controlPrefix+"counts", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(a.Target.Counts()) // if it fails, the caller has gone
	}).Methods(http.MethodGet)
	router.HandleFunc(controlPrefix+"reset", func(w http.ResponseWriter, _ *http.Request) {
		a.Target.Reset()
		w.WriteHeader(http.StatusNoContent)
	}).Methods(http.MethodPost)
	router.HandleFunc(controlPrefix+"faults", func(w http.ResponseWriter, r *http.Request) {
		if err := a.putFaults(w, r, upstream); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}).Methods(http.MethodPut)
	router.NotFoundHandler, router.MethodNotAllowedHandler = helpWith(http.StatusNotFound), helpWith(http.StatusMethodNotAllowed)
	return a.keepOutBrowsers(router)
}

func helpWith(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, controlHelp, status) }
}

// keepOutBrowsers refuses what a web page can send. A browser puts an Origin on every
// POST and PUT, and a page that has pointed its own name at loopback leaves that name in Host.
func (a API) keepOutBrowsers(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch host := (&url.URL{Host: r.Host}).Hostname(); {
		case len(r.Header["Origin"]) > 0:
			http.Error(w, "web pages may not use the control API; send no Origin header", http.StatusForbidden)
		case !a.AllowRemote && !loopback.IsHost(host):
			http.Error(w, "the Host header must name loopback, unless drover has --allow-remote", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	}
}

func (a API) putFaults(w http.ResponseWriter, r *http.Request, own int) error {
	upstream := own
	for key, values := range r.URL.Query() {
		if key != "upstream" {
			return fmt.Errorf("unknown parameter %q; the only one is upstream", key)
		}
		upstream = a.Upstreams.Index(values[0])
		if upstream < 0 {
			return fmt.Errorf("unknown upstream %q; %s", values[0], conf.Suggest(values[0], a.Upstreams.Names()))
		}
	}
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxControlBody))
	if err != nil {
		return fmt.Errorf("the body cannot be read, and may be %d KB at most: %w", maxControlBody>>10, err)
	}
	faults, err := readFaults(text, upstream == own)
	if err != nil {
		return err
	}
	if err := a.Upstreams[upstream].Value.CheckFaults(faults); err != nil {
		return err
	}
	a.Target.SetFaults(upstream, faults)
	return nil
}

// readFaults reads a list as a scenario has it. ownPort means that it is for the port that it came in by.
func readFaults(text []byte, ownPort bool) (faults []mockupstream.Fault, err error) {
	root, err := conf.Parse("body", text)
	if err != nil {
		return nil, err
	}
	if root.Kind != conf.List {
		return nil, root.Errorf("is not a list of faults; write it like [{status: 503, until: 5s}], or [] for none")
	}
	if err := conf.Bind(root, &faults); err != nil {
		return nil, err
	}
	if len(faults) > mockupstream.MaxFaults {
		return nil, root.Errorf("lists %d faults; the most is %d", len(faults), mockupstream.MaxFaults)
	}
	for i, fault := range faults {
		if ownPort && fault.CutsOff() && fault.Until == nil {
			problem := conf.Problem("kind", "would shut this port, and the control API with it, for good; add an until")
			return nil, root.Locate(conf.Under(problem, conf.Item(i)))
		}
	}
	return faults, nil
}
