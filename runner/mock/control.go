package mock

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/gorilla/mux"

	"github.com/drover/drover/internal/conf"
	"github.com/drover/drover/internal/loopback"
	"github.com/drover/drover/internal/units"
	"github.com/drover/drover/mockupstream"
)

// The paths that never reach an upstream.
const (
	controlPrefix = "/drover/"
	metricsPath   = "/metrics"
)

const (
	maxControlBody = 64 << 10
	controlHelp    = "the routes are GET /drover/counts, PUT /drover/faults, POST /drover/reset and GET /metrics"
)

// controlRoutes returns the control API on one upstream's port.
func (m *Mock) controlRoutes(upstream int) http.Handler {
	router := mux.NewRouter()
	router.Handle(metricsPath, m.prometheusHandler()).Methods(http.MethodGet)
	router.HandleFunc(controlPrefix+"counts", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(m.Counts()) // if it fails, the caller has gone
	}).Methods(http.MethodGet)
	router.HandleFunc(controlPrefix+"reset", func(w http.ResponseWriter, _ *http.Request) {
		m.reset()
		w.WriteHeader(http.StatusNoContent)
	}).Methods(http.MethodPost)
	router.HandleFunc(controlPrefix+"faults", func(w http.ResponseWriter, r *http.Request) {
		if err := m.putFaults(w, r, upstream); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}).Methods(http.MethodPut)
	router.NotFoundHandler, router.MethodNotAllowedHandler = helpWith(http.StatusNotFound), helpWith(http.StatusMethodNotAllowed)
	return m.keepOutBrowsers(router)
}

func helpWith(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, controlHelp, status) }
}

// keepOutBrowsers refuses what a web page can send. A browser puts an Origin on every
// POST and PUT, and a page that has pointed its own name at loopback leaves that name in Host.
func (m *Mock) keepOutBrowsers(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch host := (&url.URL{Host: r.Host}).Hostname(); {
		case len(r.Header["Origin"]) > 0:
			http.Error(w, "web pages may not use the control API; send no Origin header", http.StatusForbidden)
		case !m.options.AllowRemote && !loopback.IsHost(host):
			http.Error(w, "the Host header must name loopback, unless drover has --allow-remote", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	}
}

func (m *Mock) putFaults(w http.ResponseWriter, r *http.Request, own int) error {
	upstream := own
	for key, values := range r.URL.Query() {
		if key != "upstream" {
			return fmt.Errorf("unknown parameter %q; the only one is upstream", key)
		}
		if upstream = m.scenario.Upstreams.Index(values[0]); upstream < 0 {
			return fmt.Errorf("unknown upstream %q; %s", values[0], conf.Suggest(values[0], m.scenario.Upstreams.Names()))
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
	m.session.Load().setFaults(upstream, faults)
	m.adjustPorts()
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

// setFaults replaces an upstream's faults with ones whose windows count from now.
func (s *session) setFaults(upstream int, faults []mockupstream.Fault) {
	s.server.With(func(now time.Duration, model *mockupstream.Model) {
		for i := range faults {
			fault := &faults[i]
			if fault.From += units.Duration(now); fault.Until != nil {
				*fault.Until += units.Duration(now)
			}
		}
		u := model.Upstreams[upstream]
		u.SetFaults(faults)
		if _, before := s.changed[u.Name]; !before {
			s.changed[u.Name] = now
		}
	})
}
