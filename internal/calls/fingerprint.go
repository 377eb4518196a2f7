package calls

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"hash/maphash"
	"net/http"
	"strconv"
	"strings"

	"github.com/drover/drover/mockupstream/server"
)

// ClientHeader names the process that sent a request, for faults with "per: client".
const ClientHeader = "X-Drover-Client"

// retryCountHeader is where the official SDKs say how many attempts came before.
const retryCountHeader = "X-Stainless-Retry-Count"

// noCount is the retry count of an attempt that states none.
const noCount = -1

var hashSeed = maphash.MakeSeed()

// fingerprint is what an attempt reveals about its call. It holds hashes, so none of the client's text is kept.
type fingerprint struct {
	name    uint64 // of the header that names the call; 0 if there is none
	trusted bool   // the name is one call's alone and stays the same in a retry, which a request id may not
	body    uint64 // of the upstream, the route and the body
	prompt  uint64 // the same without the model
	model   uint64
	retries int // the attempts that an SDK says came before, or noCount
}

func fingerprintOf(attempt *server.Attempt) fingerprint {
	r := attempt.HTTP
	name := cmp.Or(first(r.Header, Header), first(r.Header, "Idempotency-Key"))
	// An SDK that makes up its own key makes a new one for each turn of a retry loop around it.
	f := fingerprint{trusted: name != "" && !strings.HasPrefix(name, "stainless-"), retries: noCount}
	f.model = maphash.String(hashSeed, attempt.Request.Model)
	if name == "" {
		name = cmp.Or(first(r.Header, "X-Request-Id"), first(r.Header, "Request-Id"), first(r.Header, "X-Client-Request-Id"))
	}
	if name != "" {
		f.name = maphash.String(hashSeed, name) | 1
	}
	if f.trusted {
		return f
	}
	before, after, _ := bytes.Cut(attempt.Body, []byte(`"`+attempt.Request.Model+`"`))
	route := r.RequestURI
	if strings.Contains(route, "/deployments/") { // Azure's routes name the model
		route = strings.Replace(route, "/deployments/"+attempt.Request.Model, "", 1)
	}
	f.prompt = maphash.Comparable(hashSeed, [...]uint64{
		uint64(attempt.Upstream), maphash.String(hashSeed, r.Method), maphash.String(hashSeed, route),
		maphash.Bytes(hashSeed, before), maphash.Bytes(hashSeed, after),
	})
	f.body = maphash.Comparable(hashSeed, [...]uint64{f.prompt, f.model})
	if retries, ok := numberIn(r.Header, retryCountHeader); ok {
		f.retries = int(retries)
	}
	return f
}

// IsStatedRetry reports whether an SDK says that an attempt is a retry.
func IsStatedRetry(attempt *server.Attempt) bool {
	retries, ok := numberIn(attempt.HTTP.Header, retryCountHeader)
	return ok && retries > 0
}

// first is Header.Get for a name that is already canonical.
func first(header http.Header, name string) string {
	if values := header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func numberIn(header http.Header, name string) (uint64, bool) {
	text := first(header, name)
	if text == "" {
		return 0, false
	}
	number, err := strconv.ParseUint(text, 10, 31)
	return number, err == nil
}

// clientOf numbers the process that sent an attempt. Those that do not name themselves count as one.
func clientOf(header http.Header) int {
	if number, ok := numberIn(header, ClientHeader); ok {
		return int(number)
	}
	// A name must get the same random draws in every run, and hashSeed differs between runs.
	return int(crc32.ChecksumIEEE([]byte(first(header, ClientHeader))) >> 1)
}
