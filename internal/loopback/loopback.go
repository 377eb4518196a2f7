// Package loopback keeps listening and load on this machine.
package loopback

import (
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

// Only is a net.Dialer's Control that refuses, before any packet, an address that is not loopback.
func Only(_, address string, _ syscall.RawConn) error { return CheckAddress(address) }
