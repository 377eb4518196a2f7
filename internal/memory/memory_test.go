package memory_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/memory"
)

func TestGarbageDoesNotCountAgainstALimit(t *testing.T) {
	limit := memory.InUse() + 32*memory.MiB
	held := make([]byte, 64*memory.MiB)
	assert.False(t, memory.Fits(0, limit))
	runtime.KeepAlive(held)
	assert.True(t, memory.Fits(0, limit))
	assert.False(t, memory.Fits(limit, limit))
}
