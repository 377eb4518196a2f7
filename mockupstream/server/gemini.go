package server

import (
	"cmp"
	"net/http"

	"github.com/drover/drover/mockupstream"
)

// gemini writes the faults of a proxy on Gemini's routes. The real service writes everything else.
type gemini struct{ plain }

// googleStatuses are the names that Google's errors give to HTTP statuses.
var googleStatuses = map[int]string{
	http.StatusBadRequest: "INVALID_ARGUMENT", http.StatusUnauthorized: "UNAUTHENTICATED", http.StatusForbidden: "PERMISSION_DENIED",
	http.StatusNotFound: "NOT_FOUND", http.StatusConflict: "ABORTED", http.StatusTooManyRequests: "RESOURCE_EXHAUSTED",
	http.StatusInternalServerError: "INTERNAL", http.StatusNotImplemented: "UNIMPLEMENTED",
	http.StatusServiceUnavailable: "UNAVAILABLE", http.StatusGatewayTimeout: "DEADLINE_EXCEEDED",
}

func (gemini) appendError(b []byte, why refusal) []byte {
	b = appendText(appendNumber(b, `{"error":{"code":`, int64(why.status)), `,"message":`, why.message)
	b = appendText(b, `,"status":`, cmp.Or(googleStatuses[why.status], "UNKNOWN"))
	if mockupstream.SpendsQuota(why.status, why.code) {
		b = append(b, `,"details":[{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"RequestsPerDay"}]}]`...)
	}
	return append(b, "}}"...)
}

// appendStreamError writes bare JSON, where Google's SDKs look for it. After a blank line, the JavaScript one could skip it.
func (g gemini) appendStreamError(b []byte, _ *message) []byte {
	return append(g.appendError(b, serverError), '\n')
}

// appendKeepAlive writes blank lines, since Google's SDKs fail on a comment.
func (gemini) appendKeepAlive(b []byte) []byte { return append(b, "\n\n"...) }
