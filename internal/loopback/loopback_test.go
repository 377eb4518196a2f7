package loopback

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The dialer here is a list, so nothing is sent and no name is looked up even if the guard fails.
func TestOnlyLoopbackIsDialled(t *testing.T) {
	var dialled []string
	dial := onlyLoopback(func(_ context.Context, _, address string) (net.Conn, error) {
		dialled = append(dialled, address)
		return nil, errors.New("refused")
	})
	for _, address := range []string{"gateway.invalid:80", "localhost.invalid:80", "127.0.0.1.invalid:80", "192.0.2.1:80", "[2001:db8::1]:80", ":80"} {
		_, err := dial(t.Context(), "tcp", address)
		require.ErrorContains(t, err, "is not loopback", address)
	}
	assert.Empty(t, dialled)

	for _, address := range []string{"LocalHost:80", "127.0.0.2:80"} {
		_, err := dial(t.Context(), "tcp", address)
		require.EqualError(t, err, "refused")
	}
	assert.Equal(t, []string{"127.0.0.1:80", "[::1]:80", "127.0.0.2:80"}, dialled)
}
