//go:build !linux

package alarm

// Fine returns the most exact alarm that the system has.
func Fine(ring func()) (Alarm, error) { return Coarse(ring), nil }
