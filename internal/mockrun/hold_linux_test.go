package mockrun

import (
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAConnectHangFaultLeavesConnectionsUnmade(t *testing.T) {
	l := serve(t, upstream("faults: [{kind: connect_hang}]"), DefaultLimits)
	for range 3 {
		_, err := net.DialTimeout("tcp", l.ports.Addresses()[0], 50*time.Millisecond)
		var failure net.Error
		require.ErrorAs(t, err, &failure)
		assert.True(t, failure.Timeout(), err)
	}
	l.SetFaults(0, nil)
	assert.Equal(t, http.StatusOK, l.status())
	results := l.results()
	assert.True(t, results.Passed)
	assertNoData(t, results, whyShut, "calls")
}
