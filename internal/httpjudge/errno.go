//go:build !windows

package httpjudge

import "syscall"

// exhaustion is the errors that mean this machine ran out of descriptors, ports or buffers.
var exhaustion = []syscall.Errno{
	syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.EADDRINUSE, syscall.ENOBUFS, syscall.ENOMEM,
}
