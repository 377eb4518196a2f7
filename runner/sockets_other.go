//go:build !unix

package runner

// socketsLeft counts both ends of the 16,384 dynamic ports that Windows has by default.
func socketsLeft() int { return 2 * 16_384 }
