package mock

import (
	"net"
	"syscall"
)

// reserve keeps a port that is shut from being given to another socket. One that is bound
// and not listening refuses connections, and lets this process listen there again.
// It may fail to, which is then found out when the port is reopened.
func reserve(address *net.TCPAddr) (release func()) {
	family, at := syscall.AF_INET6, syscall.Sockaddr(&syscall.SockaddrInet6{Port: address.Port, Addr: [16]byte(address.IP.To16())})
	if ip := address.IP.To4(); ip != nil {
		family, at = syscall.AF_INET, &syscall.SockaddrInet4{Port: address.Port, Addr: [4]byte(ip)}
	}
	socket, err := syscall.Socket(family, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	_ = syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	_ = syscall.Bind(socket, at)
	return func() { _ = syscall.Close(socket) }
}
