package memory

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALimitThatIsNearlyAllTakenIsRefused(t *testing.T) {
	require.NoError(t, CheckLimits())
	checkUnder := func(resource int, limit Bytes) error {
		var usual syscall.Rlimit
		require.NoError(t, syscall.Getrlimit(resource, &usual))
		require.NoError(t, syscall.Setrlimit(resource, &syscall.Rlimit{Cur: uint64(limit), Max: usual.Max}))
		defer func() { require.NoError(t, syscall.Setrlimit(resource, &usual)) }()
		return CheckLimits()
	}
	all, data := mapped()
	for want, err := range map[string]error{
		`"ulimit -v" allows`: checkUnder(syscall.RLIMIT_AS, all+200*MiB),
		`"ulimit -d" allows`: checkUnder(syscall.RLIMIT_DATA, data+50*MiB),
	} {
		assert.ErrorIs(t, err, ErrExhausted)
		assert.ErrorContains(t, err, want)
	}
}
