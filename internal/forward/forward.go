// Package forward sends requests on to the real services behind proxy upstreams, within what the user has allowed.
package forward

import (
	"fmt"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/drover/drover/internal/loopback"
)

// Limits say where requests may be forwarded, and how many. All the runs of a command
// share one. The zero value allows any number, to loopback only. It is safe for concurrent use.
type Limits struct {
	AllowRemote bool
	// Max is the most requests, or 0 for no limit.
	Max int64

	withheld int64 // the part of Max that is for other shards
	asked    atomic.Int64
}

// Share leaves a shard that makes some of a job's runs as much of the limit. Call it before any request.
func (l *Limits) Share(own, all int) {
	if own < all {
		l.withheld = l.Max - l.Max/int64(all)*int64(own)
	}
}

// Take counts a request that is about to be forwarded, or refuses it.
func (l *Limits) Take() error {
	if l.Max <= 0 || l.asked.Add(1) <= l.Max-l.withheld {
		return nil
	}
	limit := "the limit"
	if l.withheld > 0 {
		limit = "this shard's share"
	}
	return fmt.Errorf("%s of --max-forwarded %d was reached, which is no fault of a policy; raise it, or send fewer requests", limit, l.Max)
}

// Exceeded reports whether a request has been refused.
func (l *Limits) Exceeded() bool { return l.asked.Load() > l.Max-l.withheld }

// idleTimeout is under the time after which common servers close an idle connection,
// so that no request is written to one just as it is being closed.
const idleTimeout = time.Second

// NewTransport speaks HTTP/1.1, changes no encoding, and takes no proxy from the environment.
func (l *Limits) NewTransport() *http.Transport {
	return &http.Transport{
		DialContext: loopback.Dial(l.AllowRemote), MaxIdleConnsPerHost: math.MaxInt, IdleConnTimeout: idleTimeout, DisableCompression: true,
	}
}
