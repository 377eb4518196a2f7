package policies

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/drover/drover/internal/httproute"
)

// MaxHosts is the most hosts that a [Transport] keeps state for. Beyond it, the
// host that has gone longest without a call is forgotten.
const MaxHosts = 1024

// hostTable holds a client of the fleet for each host.
type hostTable struct {
	// building is held while layers are built, which does not delay the calls to known hosts.
	building sync.Mutex
	fleet    *Fleet
	shared   *stateTable
	built    int

	mu      sync.RWMutex // changing clients takes both locks, so reading it needs either
	clients map[string]*hostClient
}

type hostClient struct {
	index    int
	layers   atomic.Pointer[updatableClient]
	lastCall atomic.Uint64
}

func (t *Transport) handlerFor(ctx context.Context, host string, call uint64) Handler {
	t.hosts.mu.RLock()
	client := t.hosts.clients[host]
	t.hosts.mu.RUnlock()
	if client == nil {
		var events []Event
		client, events = t.addHost(host)
		t.announce(ctx, events)
	}
	client.lastCall.Store(call)
	return client.layers.Load().handler
}

// addHost also returns the events of building the host's layers.
func (t *Transport) addHost(host string) (*hostClient, []Event) {
	table := &t.hosts
	table.building.Lock()
	defer table.building.Unlock()
	if client := table.clients[host]; client != nil {
		return client, nil
	}
	client := &hostClient{index: table.built}
	table.built++
	events := t.buildLayers(host, client).events
	client.lastCall.Store(t.lastID.Load())

	table.mu.Lock()
	defer table.mu.Unlock()
	if table.clients == nil {
		table.clients = map[string]*hostClient{}
	}
	if len(table.clients) == MaxHosts {
		stalest := slices.MinFunc(slices.Collect(maps.Keys(table.clients)), func(a, b string) int {
			return cmp.Compare(table.clients[a].lastCall.Load(), table.clients[b].lastCall.Load())
		})
		t.health.forget(table.clients[stalest].index)
		delete(table.clients, stalest)
	}
	table.clients[host] = client
	return client, events
}

// rebuildHosts moves every host to another fleet, and returns the events of building their layers.
func (t *Transport) rebuildHosts(fleet *Fleet) (events []Event) {
	table := &t.hosts
	table.building.Lock()
	defer table.building.Unlock()
	table.fleet, table.shared = fleet, table.shared.next()
	var instances []uint64
	for _, host := range slices.Sorted(maps.Keys(table.clients)) {
		layers := t.buildLayers(host, table.clients[host])
		events, instances = append(events, layers.events...), append(instances, layers.instances...)
	}
	table.shared.previous = nil
	t.health.keepOnly(instances)
	return events
}

// buildLayers gives a host the layers of the present policy, with the state that it had. It needs the building lock.
func (t *Transport) buildLayers(host string, client *hostClient) *updatableClient {
	var previous *stateTable
	if old := client.layers.Load(); old != nil {
		previous = old.own
	}
	layers := &updatableClient{own: previous.next(), shared: t.hosts.shared, names: []string{host}}
	if len(t.upstreams) == 0 {
		layers.names = append(layers.names, httproute.Primary)
	}
	t.hosts.fleet.buildUpdatable(layers, client.index, host)
	for _, event := range layers.events {
		t.health.note(event, t.start.Add(event.At))
	}
	client.layers.Store(layers)
	return layers
}
