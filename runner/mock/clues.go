package mock

import (
	"cmp"
	"hash/crc32"
	"hash/maphash"
	"net/http"
	"strconv"

	"github.com/drover/drover/mockupstream/server"
)

// uncounted is the retry count of an attempt that states none.
const uncounted = -1

var hashSeed = maphash.MakeSeed()

// clues are what an attempt gives away about its call. They are hashes, so no text of the client's is kept.
type clues struct {
	name    uint64 // of the header that names the call; 0 if there is none
	trusted bool   // the name stays the same in a retry, which a request id may not
	body    uint64 // of the upstream, the route and the body
	retries int    // the attempts that an SDK says came before, or uncounted
}

func cluesOf(attempt *server.Attempt) clues {
	r, c := attempt.HTTP, clues{retries: uncounted}
	name := cmp.Or(first(r.Header, callHeader), first(r.Header, "Idempotency-Key"))
	if c.trusted = name != ""; !c.trusted {
		name = cmp.Or(first(r.Header, "X-Request-Id"), first(r.Header, "Request-Id"), first(r.Header, "X-Client-Request-Id"))
	}
	if name != "" {
		c.name = maphash.String(hashSeed, name) | 1
	}
	if c.trusted {
		return c
	}
	c.body = maphash.Comparable(hashSeed, [...]uint64{
		uint64(attempt.Upstream), maphash.String(hashSeed, r.Method), maphash.String(hashSeed, r.RequestURI), maphash.Bytes(hashSeed, attempt.Body),
	})
	if retries, stated := numberIn(r.Header, "X-Stainless-Retry-Count"); stated {
		c.retries = int(retries)
	}
	return c
}

// The headers with which a client may name a call, and the process that made it.
const (
	callHeader   = "X-Drover-Call"
	clientHeader = "X-Drover-Client"
)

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

// clientOf numbers the process that sent an attempt. Those that do not say are all one.
func clientOf(header http.Header) int {
	if number, stated := numberIn(header, clientHeader); stated {
		return int(number)
	}
	// The same name must draw the same luck in every run, which hashSeed would not give.
	return int(crc32.ChecksumIEEE([]byte(first(header, clientHeader))) >> 1)
}
