package text

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPathWrapsBetweenItsKeys(t *testing.T) {
	assert.Equal(t, []string{"config.trafficPolicy", ".retryBudget.percent"}, Wrap("config.trafficPolicy.retryBudget.percent", 28))
	assert.Equal(t, []string{"1.234", "5678"}, Wrap("1.2345678", 5))
}
