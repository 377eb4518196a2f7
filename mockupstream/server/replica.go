package server

import (
	"fmt"
	"net/http"
	"strconv"
)

// ReplicaHeader sends an attempt to one replica, counted from 1. Without it, the attempt goes to one at random.
const ReplicaHeader = "X-Drover-Replica"

// replicaIn returns the replica that a request names, or 0. ok is false if the upstream has no such replica.
func (e *endpoint) replicaIn(header http.Header) (replica int, ok bool) {
	values := header[ReplicaHeader]
	if len(values) == 0 {
		return 0, true
	}
	replica, err := strconv.Atoi(values[0])
	return replica, err == nil && replica >= 1 && replica <= e.upstream.Config.ReplicaCount()
}

// ServeHTTP refuses a request for a replica that does not exist, and routes the others.
func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, ok := e.replicaIn(r.Header); !ok {
		e.countUnserved(r, http.StatusMisdirectedRequest)
		http.Error(w, fmt.Sprintf("%s must be from 1 to %d", ReplicaHeader, e.upstream.Config.ReplicaCount()), http.StatusMisdirectedRequest)
		return
	}
	e.handler.ServeHTTP(w, r)
}
