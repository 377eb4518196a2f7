package policies

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (r *rig) replicas() []int { return ofArrivals(r, func(a arrival) int { return a.Replica }) }

func tally[T comparable](all []T) map[T]int {
	counts := map[T]int{}
	for _, item := range all {
		counts[item]++
	}
	return counts
}

// badReplica answers as given on one replica, and at once on the others.
func badReplica(bad int, answer reply) server {
	return func(call *Call, target Target, _ int) Result {
		if target.Replica == bad {
			return answer.give(call)
		}
		return Result{}
	}
}

func TestRoundRobinTakesEachReplicaInTurn(t *testing.T) {
	virtually(t, "[balance]", inTurn(atOnce(OK)), func(t *testing.T, r *rig) {
		r.outcomes(12)
		seen := r.replicas()
		assert.ElementsMatch(t, []int{1, 2, 3, 4}, seen[:4])
		assert.Equal(t, seen[:8], seen[4:])
	})
}

func TestRoundRobinIsExactInEveryRoundOfWeights(t *testing.T) {
	policy := "[balance: {to: [{upstream: a, weight: 50}, {upstream: b, weight: 20, model: small}, {upstream: idle, weight: 0}, {upstream: c, weight: 10}]}]"
	virtually(t, policy, inTurn(atOnce(OK)), func(t *testing.T, r *rig) {
		r.outcomes(30)
		seen := ofArrivals(r, func(a arrival) string { return a.Upstream + a.Model })
		for i := range len(seen) - 8 {
			assert.Equal(t, map[string]int{"a": 5, "bsmall": 2, "c": 1}, tally(seen[i:i+8]))
			assert.NotEqual(t, []string{"a", "a", "a"}, seen[i:i+3], "the heavy member's turns are spread out")
		}
	})
}

func TestRandomFollowsTheWeights(t *testing.T) {
	virtually(t, "[balance: {strategy: random, to: [{upstream: a, weight: 3}, b]}]", inTurn(atOnce(OK)), func(t *testing.T, r *rig) {
		r.outcomes(4000)
		assert.InDelta(t, 3000, tally(r.upstreams())["a"], 110) // four standard deviations
	})
}

// Drawing every slot in turn must meet each member that is left as often as its weight.
func TestADrawLeavesOutExactlyTheExcluded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		each, excluded, want := []int{1}, memberSet{}, map[int]int{0: 1}
		for member := 1; member < 1+random.IntN(8); member++ {
			each = append(each, random.IntN(4))
			if random.IntN(2) == 0 {
				excluded = excluded.with(member)
			} else if each[member] > 0 {
				want[member] = each[member]
			}
		}
		w, got := newWeights(each), map[int]int{}
		slots := w.slotsWithout(excluded)
		for slot := range slots {
			got[w.draw((float64(slot)+0.5)/float64(slots), excluded)]++
		}
		require.Equal(t, want, got, "weights %v without %v", each, excluded)
	}
}

func TestLeastBusyAvoidsAReplicaThatHangs(t *testing.T) {
	virtually(t, "[balance: {strategy: least_busy}, timeout: 1m]", badReplica(2, hanging), func(t *testing.T, r *rig) {
		r.launch(anyCallers(200)...)()
		assert.Equal(t, 1, tally(r.replicas())[2], "it loses every comparison while its one attempt is in flight")
		r.launch(anyCallers(200)...)()
		assert.Equal(t, 2, tally(r.replicas())[2], "and is picked again once that has ended")
	})
}

func TestRetriesGoToMembersNotYetTried(t *testing.T) {
	for _, strategy := range Strategy("").Choices() {
		virtually(t, "[retry: {max_retries: 7}, balance: {strategy: "+strategy+"}]", inTurn(atOnce(503)), func(t *testing.T, r *rig) {
			r.outcomes(5)
			for round := range slices.Chunk(r.replicas(), rigReplicas) {
				assert.ElementsMatch(t, []int{1, 2, 3, 4}, round, strategy)
			}
		})
	}
}

func TestWithoutSkipTriedARetryMayMeetTheSameMember(t *testing.T) {
	virtually(t, "[retry: {max_retries: 1}, balance: {skip_tried: false}]", badReplica(1, atOnce(503)), func(t *testing.T, r *rig) {
		assert.InDelta(t, 100, tally(r.outcomes(1600))[503], 35)
	})
}

func TestARetryTakesNoTurnOfTheRoundRobin(t *testing.T) {
	virtually(t, "[retry, balance: {to: [a, b]}]", byUpstream(map[string]reply{"a": atOnce(503)}), func(t *testing.T, r *rig) {
		r.outcomes(10)
		assert.Equal(t, map[string]int{"a": 5, "b": 10}, tally(r.upstreams()))
	})
}

func TestAHedgeGoesToAnotherMember(t *testing.T) {
	virtually(t, "[hedge: {after: 1s, max_hedges: 3}, balance, timeout: 10s]", inTurn(hanging), func(t *testing.T, r *rig) {
		r.do()
		assert.ElementsMatch(t, []int{1, 2, 3, 4}, r.replicas())
	})
}

func TestABreakerEjectsItsMember(t *testing.T) {
	virtually(t, "[balance, breaker: {failure_threshold: 2, open_for: 10s}]", badReplica(3, atOnce(503)), func(t *testing.T, r *rig) {
		assert.Equal(t, map[Outcome]int{OK: 98, 503: 2}, tally(r.outcomes(100)))
		assert.Zero(t, r.now(), "passing over takes no time")
		assert.Equal(t, 3, r.eventsOf(BreakerChanged)[0].Replica)
		assert.Equal(t, map[Outcome]int{OK: 99, 503: 1}, tally(r.at(10*sec).outcomes(100)), "one probe")
	})
}

func TestACallIsRefusedOnlyIfEveryMemberRefusesIt(t *testing.T) {
	virtually(t, "[balance: {strategy: random}, limiter: {rate: 2/m, max_wait: 0}]", inTurn(atOnce(OK)), func(t *testing.T, r *rig) {
		assert.Equal(t, append(slices.Repeat([]Outcome{OK}, 8), Limited), r.outcomes(9))
		assert.Equal(t, map[int]int{1: 2, 2: 2, 3: 2, 4: 2}, tally(r.replicas()))
	})
}

func TestARetryReturnsToATriedMemberIfTheOthersRefuse(t *testing.T) {
	policy := "[retry: {max_retries: 2}, balance: {to: [a, {upstream: b, with: [limiter: {tokens: 1/m}]}]}]"
	virtually(t, policy, inTurn(atOnce(503)), func(t *testing.T, r *rig) {
		assert.Equal(t, Outcome(503), r.doAs(caller{Request: Request{PromptTokens: 5}}).Outcome)
		assert.Equal(t, []string{"a", "a", "a"}, r.upstreams())
	})
}

func TestARefusalAfterAnAttemptIsNotPassedOver(t *testing.T) {
	virtually(t, "[balance, hedge: {after: 1m}, retry, breaker: {failure_threshold: 1}]", inTurn(atOnce(503)), func(t *testing.T, r *rig) {
		assert.Equal(t, BreakerOpen, r.do().Outcome)
		assert.Len(t, r.replicas(), 1)
	})
}

func TestListedMembersCountAsOneUpstreamForRepeats(t *testing.T) {
	var repeats []int
	serve := func(call *Call, _ Target, _ int) Result {
		repeats = append(repeats, call.Repeats)
		return Result{Outcome: 503}
	}
	virtually(t, "[retry: {max_retries: 2}, balance: {to: [a, b]}, fallback: {to: [{}, backup]}, balance]", serve, func(t *testing.T, r *rig) {
		r.do()
		assert.Equal(t, []int{0, 0, 1, 0, 2, 0}, repeats, "the backup is no member")
	})
}

func largeFleet(policy Policy, clients, replicas int, onEvent func(Event), send func(Target)) *Fleet {
	return NewFleet(policy, FleetConfig{
		Clients: clients, Upstream: "primary", Replicas: func(string) int { return replicas }, OnEvent: onEvent,
		Send: func(target Target) Handler {
			return HandlerFunc(func(*Call) Result {
				send(target)
				return Result{}
			})
		},
	})
}

func TestAFleetBuildsOnlyTheMembersItUsesAndStartsApart(t *testing.T) {
	var breakers int
	var replicas []int
	fleet := largeFleet(mustParse(t, "[balance, breaker]"), 5000, 100,
		func(Event) { breakers++ }, func(target Target) { replicas = append(replicas, target.Replica) })
	var call Call
	for client := range 5000 {
		call.Begin(NewWallEnv(t.Context(), time.Now()), uint64(client), Request{})
		fleet.Client(client).Do(&call)
	}
	assert.Equal(t, 5000, breakers)
	for replica := 1; replica <= 100; replica++ {
		assert.InDelta(t, 50, tally(replicas)[replica], 30)
	}
}

func TestSharedStateIsForEachMember(t *testing.T) {
	virtually(t, "[balance: {shared: true}, breaker: {failure_threshold: 1, shared: true}]", badReplica(1, atOnce(503)), func(t *testing.T, r *rig) {
		for i := range 40 {
			r.doAs(caller{client: i % 2})
		}
		assert.ElementsMatch(t, []int{1, 2, 3, 4}, r.replicas()[:4])
		assert.Equal(t, 1, tally(r.replicas())[1])
		assert.Len(t, r.eventsOf(BreakerAdded), rigReplicas)
	})
}

// census notes which members share each of its pool states.
type census struct {
	shared bool
	pools  *[]*[]string
}

func (census) Kind() string { return "census" }

func (c census) Build(site *Site) Handler {
	pool := PoolState(site, c.shared, func() *[]string {
		*c.pools = append(*c.pools, new([]string))
		return (*c.pools)[len(*c.pools)-1]
	})
	index, count := site.Member()
	*pool = append(*pool, strconv.Itoa(index)+"/"+strconv.Itoa(count))
	return site.Next()
}

func TestPoolStateSpansTheMembers(t *testing.T) {
	for shared, want := range map[bool][]*[]string{false: {{"0/2", "1/2"}, {"0/2", "1/2"}}, true: {{"0/2", "1/2", "0/2", "1/2"}}} {
		var pools []*[]string
		fleet := largeFleet(Policy{NewBalance("a", "b"), census{shared, &pools}}, 0, 1, nil, nil)
		shared := new(stateTable).next()
		for index := range 2 {
			fleet.buildUpdatable(&updatableClient{own: new(stateTable).next(), shared: shared}, index, "a")
		}
		assert.Equal(t, want, pools)
	}
}

func TestManyMembersAreWithinTheLimitOnLayers(t *testing.T) {
	balance := NewBalance()
	for i := range maxMembers {
		balance.To = append(balance.To, Member{Model: strconv.Itoa(i)})
	}
	policy := append(Policy{NewFallback("a", "b"), balance}, slices.Repeat(Policy{NewBreaker()}, 20)...)
	require.NoError(t, policy.Validate())
	assert.ErrorContains(t, Policy{balance, balance, balance, balance}.Validate(), "nest fewer")
}

func TestBalanceRefusesBadSettings(t *testing.T) {
	for text, want := range map[string]string{
		"{to: []}":                          "lists no member",
		"{to: [a, A]}":                      "same as member 1",
		"{to: [{upstream: a, weight: 0}]}":  "every weight is 0",
		"{to: [{upstream: a, weight: -1}]}": "weight",
		"{strategy: least_bussy}":           "least_busy",
	} {
		_, err := Parse("policy.yaml", []byte("- balance: "+text))
		assert.ErrorContains(t, err, want, text)
	}
	names := Names{Upstreams: []string{"east", "west"}}
	assert.ErrorContains(t, mustParse(t, "[balance: {to: [east, wets]}]").CheckNames(names), `"west"`)
	assert.ErrorContains(t, mustParse(t, "[by_upstream: {wets: [retry]}]").CheckNames(names), `"west"`)
}

func TestPathsReachMembersAndUpstreams(t *testing.T) {
	policy := mustParse(t, "[balance: {to: [a, b]}, by_upstream: {a: [timeout: 1s]}]")
	weight, err := policy.Get("balance.to.2.weight")
	require.NoError(t, err)
	assert.Equal(t, "1", weight)
	changed, err := policy.With("test", Setting{"balance.to.2.weight", "3"}, Setting{"balance.strategy", "random"}, Setting{"by_upstream.a.timeout.total", "2s"})
	require.NoError(t, err)
	assert.Equal(t, mustParse(t, "[balance: {to: [a, {upstream: b, weight: 3}], strategy: random}, by_upstream: {a: [timeout: 2s]}]"), changed)
}

func TestByUpstreamFollowsWhereTheCallGoes(t *testing.T) {
	policy := "[fallback: {to: [a, B, c]}, by_upstream: {b: [timeout: 2s, breaker], default: [timeout: 1s]}]"
	virtually(t, policy, inTurn(hanging), func(t *testing.T, r *rig) {
		assert.Equal(t, ending{TimedOut, 4 * sec}, r.do())
		assert.Equal(t, seconds(0, 1, 3), r.instants())
		assert.Len(t, r.eventsOf(BreakerAdded), 1, "a branch that no call can take is not built")
	})
	routed := mustParse(t, "[by_upstream: {db: [fallback: {to: [db, cache]}]}]")
	assert.Equal(t, []Target{{Upstream: "search"}}, routed.Targets("search"))
	assert.Equal(t, []Target{{Upstream: "db"}, {Upstream: "cache"}}, routed.Targets("db"))
}

func BenchmarkBalance(b *testing.B) {
	for _, strategy := range Strategy("").Choices() {
		for _, replicas := range []int{3, 100} {
			b.Run(strategy+"/"+strconv.Itoa(replicas), func(b *testing.B) {
				handler := largeFleet(mustParse(b, "[balance: {strategy: "+strategy+"}, breaker]"), 1, replicas, nil, func(Target) {}).Client(0)
				env := NewWallEnv(b.Context(), time.Now())
				var call Call
				b.ReportAllocs()
				for id := uint64(0); b.Loop(); id++ {
					call.Begin(env, id, Request{})
					handler.Do(&call)
				}
			})
		}
	}
}
