package finetimer

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// timerFile wakes the poller itself, so it is not rounded to the poller's timeout.
type timerFile struct {
	descriptor int
	timer      *os.File
	stopped    chan struct{}
}

// Fine returns the most exact timer that the system has.
func Fine(fire func()) (Timer, error) {
	descriptor, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	a := &timerFile{descriptor: descriptor, timer: os.NewFile(uintptr(descriptor), "timer"), stopped: make(chan struct{})}
	go func() {
		defer close(a.stopped)
		for expiries := make([]byte, 8); ; fire() {
			if _, err := a.timer.Read(expiries); err != nil {
				return
			}
		}
	}()
	return a, nil
}

func (a *timerFile) Reset(after time.Duration) {
	// A time of 0 would unset it, and nothing else makes the call fail.
	_ = unix.TimerfdSettime(a.descriptor, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(max(after, 1)))}, nil)
}

func (a *timerFile) Close() {
	a.timer.Close()
	<-a.stopped
}
