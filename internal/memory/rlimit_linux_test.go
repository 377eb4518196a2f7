package memory

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAddressSpaceThatIsNearlyAllReservedIsRefused(t *testing.T) {
	require.NoError(t, CheckAddressSpace())
	var usual syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_AS, &usual))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: uint64(reserved() + 200*MiB), Max: usual.Max}))
	err := CheckAddressSpace()
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_AS, &usual))
	assert.ErrorIs(t, err, ErrExhausted)
	assert.ErrorContains(t, err, "ulimit -d")
}
