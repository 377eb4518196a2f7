package httpjudge

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// exhaustion is the errors that mean this machine ran out of handles, ports or buffers.
var exhaustion = []syscall.Errno{
	windows.WSAEMFILE, windows.WSAEADDRNOTAVAIL, windows.WSAEADDRINUSE, windows.WSAENOBUFS,
	windows.ERROR_TOO_MANY_OPEN_FILES, windows.ERROR_NOT_ENOUGH_MEMORY,
}
