package server

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"github.com/drover/drover/internal/aiapi"
	"github.com/drover/drover/mockupstream"
)

var formats = map[*aiapi.API]wireFormat{
	aiapi.Chat: chat{}, aiapi.Responses: responses{}, aiapi.Embeddings: embeddings{}, aiapi.Messages: messages{},
}

// formatOf returns plain for an API of which the mock writes nothing.
func formatOf(api *aiapi.API) wireFormat {
	if format, known := formats[api]; known {
		return format
	}
	if api.IsGemini() {
		return gemini{}
	}
	return plain{}
}

func (e *endpoint) routes() http.Handler {
	api := e.upstream.Config.API
	if api == mockupstream.Plain {
		return e.attempts(aiapi.Unknown)
	}
	router := mux.NewRouter().SkipClean(true)
	// Every route is registered for all methods. After a later route has failed to match, mux would forget a 405.
	handle := func(method, path string, handler http.HandlerFunc) {
		wrongMethod := e.refuse(http.StatusMethodNotAllowed, unknownRouteCode)
		for _, prefix := range e.provider.prefixes() {
			router.HandleFunc(prefix+path, handler).Methods(method)
			router.HandleFunc(prefix+path, wrongMethod)
		}
	}
	for _, served := range api.Routes() {
		path := strings.TrimPrefix(served.Path, "/v1")
		handle(http.MethodPost, path, e.attempts(served))
		if api != mockupstream.Anthropic {
			handle(http.MethodPost, "/deployments/{deployment}"+path, func(w http.ResponseWriter, r *http.Request) {
				e.serveAttempt(w, r, served, mux.Vars(r)["deployment"])
			})
		}
	}
	handle(http.MethodPost, e.provider.tokenCountPath(), e.withKey(e.serveTokenCount))
	handle(http.MethodGet, "/models", e.withKey(e.serveModels))
	handle(http.MethodGet, "/models/{model:.+}", e.withKey(e.serveModel))
	router.HandleFunc("/{health:healthz?}", e.serveHealth).Methods(http.MethodGet, http.MethodHead)
	router.NotFoundHandler = e.refuse(http.StatusNotFound, unknownRouteCode)
	router.MethodNotAllowedHandler = e.refuse(http.StatusMethodNotAllowed, unknownRouteCode)
	return e.withShortcut(router)
}

// withShortcut takes attempts at the usual paths round the router, which would copy each request twice.
func (e *endpoint) withShortcut(router http.Handler) http.HandlerFunc {
	usual := e.upstream.Config.API.Routes()
	return func(w http.ResponseWriter, r *http.Request) {
		for _, api := range usual {
			if r.URL.Path == api.Path && r.Method == http.MethodPost {
				e.serveAttempt(w, r, api, "")
				return
			}
		}
		router.ServeHTTP(w, r)
	}
}

func (e *endpoint) attempts(api *aiapi.API) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { e.serveAttempt(w, r, api, "") }
}

// withKey guards a route that is no attempt, for which the model does not check the key.
func (e *endpoint) withKey(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if key := e.upstream.Config.APIKey; key != "" && mockupstream.KeyOf(r.Header) != string(key) {
			e.writeRefusal(w, refusalOf(http.StatusUnauthorized, mockupstream.BadKeyCode))
		} else {
			serve(w, r)
		}
	}
}

func (e *endpoint) serveModels(w http.ResponseWriter, _ *http.Request) {
	models := e.upstream.Config.Models
	if len(models) == 0 {
		models = []string{"mock"}
	}
	writeJSON(w, http.StatusOK, e.provider.appendModels(nil, models))
}

func (e *endpoint) serveModel(w http.ResponseWriter, r *http.Request) {
	model, models := mux.Vars(r)["model"], e.upstream.Config.Models
	if len(models) > 0 && !slices.Contains(models, model) {
		e.writeRefusal(w, refusalOf(http.StatusNotFound, mockupstream.UnknownModelCode))
	} else {
		writeJSON(w, http.StatusOK, e.provider.appendModel(nil, model))
	}
}

// serveTokenCount counts as an attempt with the same body would be counted.
func (e *endpoint) serveTokenCount(w http.ResponseWriter, r *http.Request) {
	var body bytes.Buffer
	source := meteredBody{body: r.Body, budget: e.server.config.Bodies}
	defer source.release()
	if !e.readBody(w, r, &source, &body) {
		return
	}
	if !aiapi.Valid(body.Bytes()) {
		e.writeRefusal(w, refusalOf(http.StatusBadRequest, mockupstream.BadBodyCode))
		return
	}
	writeJSON(w, http.StatusOK, e.provider.appendTokenCount(nil, aiapi.CountTokens(body.Bytes())))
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
