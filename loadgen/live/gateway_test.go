package live

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGatewaysAreReachedThroughNoProxy(t *testing.T) {
	assert.Nil(t, newGatewayTransport(false).Proxy)
	assert.Nil(t, newGatewayTransport(true).Proxy)
}
