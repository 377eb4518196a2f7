package listen

import (
	"errors"
	"io"
	"net"
	"syscall"
	"time"
)

// CanHang says whether a port can leave connections unmade, for a connect_hang fault.
const CanHang = true

// heldPort is a socket that serves nothing, and keeps its port from being given to another.
type heldPort struct {
	socket int
	plug   net.Conn // fills its queue of connections; nil unless it listens
}

// hold takes a port that is shut. A socket that is only bound refuses connections.
// To hang them, it listens with a queue that is full, for Linux then drops each SYN.
func hold(address *net.TCPAddr, hang bool) (io.Closer, error) {
	family, at := syscall.AF_INET6, syscall.Sockaddr(&syscall.SockaddrInet6{Port: address.Port, Addr: [16]byte(address.IP.To16())})
	if ip := address.IP.To4(); ip != nil {
		family, at = syscall.AF_INET, &syscall.SockaddrInet4{Port: address.Port, Addr: [4]byte(ip)}
	}
	socket, err := syscall.Socket(family, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	held := heldPort{socket: socket}
	err = errors.Join(syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1), syscall.Bind(socket, at))
	if err == nil && hang {
		err = syscall.Listen(socket, 0)
	}
	if err != nil {
		return nil, errors.Join(err, held.Close())
	}
	if hang {
		// If this times out, a client has taken the one place in the queue, which does as well.
		held.plug, _ = net.DialTimeout("tcp", reachable(*address), 100*time.Millisecond)
	}
	return held, nil
}

func (h heldPort) Close() error {
	if h.plug != nil {
		h.plug.Close()
	}
	return syscall.Close(h.socket)
}
