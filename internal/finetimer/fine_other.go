//go:build !linux

package finetimer

// Fine returns the most exact timer that the system has.
func Fine(fire func()) (Timer, error) { return Coarse(fire), nil }
