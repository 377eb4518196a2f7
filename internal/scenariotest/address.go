package scenariotest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// These ports lie below those that a system gives to outgoing connections.
const firstSparePort, sparePorts = 12_000, 20_000

// Each process starts at a port of its own, and gives none out twice.
var (
	portOffset = rand.Int64N(sparePorts)
	portsGiven atomic.Int64
)

// SpareAddress returns a free address on loopback, which no other test's connection can take while nothing listens there.
func SpareAddress(tb testing.TB) string {
	tb.Helper()
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", firstSparePort+(portOffset+portsGiven.Add(1))%sparePorts)
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(tb, listener.Close())
			return address
		}
	}
	tb.Fatal("no port is free")
	return ""
}
