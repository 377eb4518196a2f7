//go:build !unix

package harness

// socketsLeft counts both ends of the 16,384 dynamic ports that Windows has by default.
func socketsLeft() int { return 2 * 16_384 }
