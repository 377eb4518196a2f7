//go:build !linux

package listen

import (
	"io"
	"net"
)

// CanHang says whether a port can leave connections unmade, for a connect_hang fault.
// Here it cannot, so such an attempt is accepted and never answered.
const CanHang = false

// hold leaves the port free, since on some systems a socket that is bound and
// not listening leaves a connection waiting in place of refusing it.
func hold(*net.TCPAddr, bool) (io.Closer, error) { return io.NopCloser(nil), nil }
