//go:build !linux

package mock

import "net"

// reserve does nothing here, since on some systems a socket that is bound and
// not listening leaves a connection waiting in place of refusing it.
func reserve(*net.TCPAddr) (release func()) { return func() {} }
