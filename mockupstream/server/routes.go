package server

import (
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/mux"

	"github.com/drover/drover/mockupstream"
)

func (e *endpoint) routes() http.Handler {
	if e.upstream.Config.API == mockupstream.Plain {
		return http.HandlerFunc(e.serveAttempt)
	}
	router := mux.NewRouter().SkipClean(true)
	router.Handle(e.upstream.Config.API.Path(), e.refusal(http.StatusMethodNotAllowed, unknownRouteCode))
	router.HandleFunc("/v1/models", e.serveModels).Methods(http.MethodGet)
	router.HandleFunc("/{health:healthz?}", e.serveHealth).Methods(http.MethodGet, http.MethodHead)
	router.NotFoundHandler = e.refusal(http.StatusNotFound, unknownRouteCode)
	router.MethodNotAllowedHandler = e.refusal(http.StatusMethodNotAllowed, unknownRouteCode)
	// Attempts go round the router, which would copy each request twice.
	path := e.upstream.Config.API.Path()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == path && r.Method == http.MethodPost {
			e.serveAttempt(w, r)
		} else {
			router.ServeHTTP(w, r)
		}
	})
}

func (e *endpoint) refusal(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		e.countUnserved(r, status)
		writeJSON(w, status, e.format.appendError(nil, status, code))
	}
}

func (e *endpoint) serveModels(w http.ResponseWriter, r *http.Request) {
	config := e.upstream.Config
	if config.APIKey != "" && mockupstream.KeyOf(r.Header) != string(config.APIKey) {
		e.refusal(http.StatusUnauthorized, mockupstream.BadKeyCode)(w, r)
		return
	}
	models := config.Models
	if len(models) == 0 {
		models = []string{"mock"}
	}
	writeJSON(w, http.StatusOK, e.format.appendModels(nil, models))
}

// serveHealth fails while a fault ends every attempt. It is not an attempt itself.
func (e *endpoint) serveHealth(w http.ResponseWriter, _ *http.Request) {
	var down bool
	e.server.With(func(now time.Duration, _ *mockupstream.Model) {
		down = slices.ContainsFunc(e.upstream.ActiveFaults(now), (*mockupstream.Fault).Total)
	})
	if down {
		writeJSON(w, http.StatusServiceUnavailable, []byte(`{"status":"down"}`))
	} else {
		writeJSON(w, http.StatusOK, []byte(`{"status":"ok"}`))
	}
}

var jsonType = []string{"application/json"}

// writeJSON ignores a failure to write, which only means that the caller has gone.
func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header()["Content-Type"] = jsonType
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
