// Package loopback keeps listening and load on this machine.
package loopback

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
)

// IsHost reports whether a host is loopback as it is written. It looks up no
// name, since even that would tell another machine something.
func IsHost(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// CheckAddress refuses a host and port that is not on loopback. An empty host means every interface.
func CheckAddress(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("not an address; write it like 127.0.0.1:8080 (%w)", err)
	}
	return CheckHost(host)
}

// CheckHost refuses a host that is not loopback.
func CheckHost(host string) error {
	if IsHost(host) {
		return nil
	}
	return fmt.Errorf("the host %q is not loopback; use 127.0.0.1, or pass --allow-remote if you mean it", host)
}

// refuseRemote is a net.Dialer's Control that refuses, before any packet, an address that is not loopback.
func refuseRemote(_, address string, _ syscall.RawConn) error { return CheckAddress(address) }

// DialFunc is the DialContext of an http.Transport.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// Dial returns a dialer for an http.Transport. Unless allowRemote is true, it reaches loopback only.
func Dial(allowRemote bool) DialFunc {
	if allowRemote {
		return new(net.Dialer).DialContext
	}
	return onlyLoopback((&net.Dialer{Control: refuseRemote}).DialContext)
}

// onlyLoopback gives dial nothing but loopback addresses, so that no name is ever looked up.
func onlyLoopback(dial DialFunc) DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if err := CheckAddress(address); err != nil {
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
