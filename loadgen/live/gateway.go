package live

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/drover/drover/internal/loopback"
	"github.com/drover/drover/policies"
)

// Gateway returns the URL of the gateway that a target is reached through, or "".
func Gateway(target policies.Target) string {
	if target.Via == throughClient {
		return ""
	}
	return target.Via
}

// gatewayIdle is well under the time after which gateways close an idle connection,
// so that no attempt is written to one just as it is being closed.
const gatewayIdle = 500 * time.Millisecond

// newGatewayTransport follows no redirect and takes no proxy from the environment.
func newGatewayTransport(allowRemote bool) *http.Transport {
	return &http.Transport{
		DialContext: loopback.Dial(allowRemote), MaxIdleConnsPerHost: MaxOpenCalls, IdleConnTimeout: gatewayIdle, DisableCompression: true,
	}
}

const probeTimeout = 5 * time.Second

// Probe connects to a gateway or a real service, shakes hands if it is https, and sends no request.
func Probe(ctx context.Context, gateway *url.URL, allowRemote bool) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := loopback.Dial(allowRemote)(ctx, "tcp", net.JoinHostPort(gateway.Hostname(), cmp.Or(gateway.Port(), gateway.Scheme)))
	if err != nil {
		return err
	}
	defer conn.Close()
	if gateway.Scheme == "https" {
		return tls.Client(conn, &tls.Config{ServerName: gateway.Hostname()}).HandshakeContext(ctx)
	}
	return nil
}
