package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/drover/drover/internal/httproute"
)

// maxHosts is the most hosts that a [Transport] keeps state for. Beyond it, the
// host that has gone longest without a call is forgotten.
const maxHosts = 1024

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
	if len(table.clients) == maxHosts {
		stalest := slices.MinFunc(slices.Collect(maps.Keys(table.clients)), func(a, b string) int {
			return cmp.Compare(table.clients[a].lastCall.Load(), table.clients[b].lastCall.Load())
		})
		t.health.forget(table.clients[stalest].index)
		delete(table.clients, stalest)
	}
	table.clients[host] = client
	return client, events
}

// Update makes the transport follow another policy. If that is refused, as [NewTransport]
// would refuse it, nothing changes. It may be called at any time, from any goroutine.
//
// A layer whose path is in both policies, such as "breaker" or "retry.2", keeps its state under its
// new settings: an open breaker stays open, a budget keeps its tokens, and a bulkhead still counts
// its calls in flight. A call that has begun goes on through the layers that it began with.
// Do not change a policy once a transport has it; [Policy.With] returns a changed copy.
func (t *Transport) Update(policy Policy) error {
	if err := t.check(policy); err != nil {
		return err
	}
	fleet := NewFleet(policy, FleetConfig{Seed: rand.Uint64(), Send: t.newSender, OnEvent: t.observe})
	t.announce(context.Background(), t.rebuildHosts(fleet))
	return nil
}

func (t *Transport) check(policy Policy) error {
	if err := policy.Validate(); err != nil {
		return fmt.Errorf("policy: %w", err)
	}
	for node := range policy.Walk() {
		if fallback, ok := node.Layer.(*Fallback); ok && fallback.Degrade && t.config.Degraded == nil {
			return errors.New("the policy has a fallback with degrade; give its canned answer in TransportConfig.Degraded")
		}
		if err := checkUpstreams(node, slices.Sorted(maps.Keys(t.config.Upstreams))); err != nil {
			return err
		}
	}
	for _, target := range policy.Targets("") {
		if target.Via != "" {
			return errors.New("the policy has a via layer, which is for testing a gateway; remove it and address requests to the gateway")
		}
		if err := t.upstreams.Check(target.Upstream); err != nil {
			return err
		}
	}
	return nil
}

// checkUpstreams reports a layer that would quietly do nothing in a transport with the given upstreams.
func checkUpstreams(node *Node, upstreams []string) error {
	switch layer := node.Layer.(type) {
	case *Balance:
		if layer.To == nil {
			return fmt.Errorf(`policy: %s lists no members, and a transport knows no replicas; `+
				`give each a name in TransportConfig.Upstreams, and list them in "to"`, node.Path)
		}
	case *ByUpstream:
		// With none configured, the names are hosts.
		if err := cases(layer.Upstreams).checkNames(upstreams, "TransportConfig.Upstreams"); err != nil && len(upstreams) > 0 {
			return fmt.Errorf("policy: %s.%w", node.Path, err)
		}
	}
	return nil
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
