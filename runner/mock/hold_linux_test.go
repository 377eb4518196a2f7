package mock

import (
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/mockupstream"
)

func TestAConnectHangFaultLeavesConnectionsUnmade(t *testing.T) {
	l := serve(t, upstream("faults: [{kind: connect_hang}]"), usualLimits)
	for range 3 {
		_, err := net.DialTimeout("tcp", l.ports[0].address.String(), 50*time.Millisecond)
		var failure net.Error
		require.ErrorAs(t, err, &failure)
		assert.True(t, failure.Timeout(), err)
	}
	l.session.Load().setFaults(0, []mockupstream.Fault{})
	l.adjustPorts()
	assert.Equal(t, http.StatusOK, l.status())
	results := l.results()
	assert.True(t, results.Passed)
	assertNoData(t, results, whyShut, "calls")
}
