//go:build !linux

package mock

import (
	"io"
	"net"
)

// Here an attempt that meets connect_hang is accepted, and then never answered.
const canHangConnections = false

// hold leaves the port free, since on some systems a socket that is bound and
// not listening leaves a connection waiting in place of refusing it.
func hold(*net.TCPAddr, bool) (io.Closer, error) { return io.NopCloser(nil), nil }
