package live

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"strings"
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
		DialContext: newDial(allowRemote), MaxIdleConnsPerHost: MaxOpenCalls, IdleConnTimeout: gatewayIdle, DisableCompression: true,
	}
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

func newDial(allowRemote bool) dialFunc {
	if allowRemote {
		return new(net.Dialer).DialContext
	}
	return onlyLoopback((&net.Dialer{Control: loopback.Only}).DialContext)
}

// onlyLoopback gives dial nothing but loopback addresses, so that no name is ever looked up.
func onlyLoopback(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if err := loopback.CheckAddress(address); err != nil {
			return nil, err
		}
		host, port, _ := net.SplitHostPort(address) // it has just been checked
		if !strings.EqualFold(host, "localhost") {
			return dial(ctx, network, address)
		}
		conn, err := dial(ctx, network, net.JoinHostPort("127.0.0.1", port))
		if err != nil {
			if conn, otherErr := dial(ctx, network, net.JoinHostPort("::1", port)); otherErr == nil {
				return conn, nil
			}
		}
		return conn, err
	}
}

// Probe connects to a gateway, shakes hands if it is https, and sends no request.
func Probe(ctx context.Context, gateway *url.URL, allowRemote bool) error {
	conn, err := newDial(allowRemote)(ctx, "tcp", net.JoinHostPort(gateway.Hostname(), cmp.Or(gateway.Port(), gateway.Scheme)))
	if err != nil {
		return err
	}
	defer conn.Close()
	if gateway.Scheme == "https" {
		return tls.Client(conn, &tls.Config{ServerName: gateway.Hostname()}).HandshakeContext(ctx)
	}
	return nil
}
