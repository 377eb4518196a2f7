package litellm

// trial is a file with the faults and the calls that it meets.
//
// The two routers draw their own random numbers, so no count here depends on one of those draws.
// No call is due near the end of a cool-down, and the jitter is small beside the slowest call.
type trial struct {
	name string
	// deployments are each a group, an upstream and any parameters. The group chat is the one called.
	deployments [][3]string
	router      string
	upstreams   upstreams
	bursts      []burst
}

type upstreams map[string]upstream

type upstream struct {
	Takes float64 `json:"takes"` // seconds, for an answer of any kind
	Hangs bool    `json:"hangs"` // it never answers
	fault string
}

func healthy(takes float64) upstream { return upstream{Takes: takes} }

func faulty(takes float64, fault string) upstream { return upstream{Takes: takes, fault: fault} }

type burst struct{ at, calls int }

// spaced is single calls, so many seconds apart.
func spaced(calls, gap int) (bursts []burst) {
	for i := range calls {
		bursts = append(bursts, burst{i * gap, 1})
	}
	return bursts
}

var (
	lone      = [][3]string{{"chat", "primary"}}
	withSpare = [][3]string{{"chat", "primary"}, {"spare", "backup"}}
	// The second is picked once in a billion times while the first is not cooling down.
	uneven = [][3]string{{"chat", "primary", "weight: 1000000000"}, {"chat", "backup", "weight: 1"}}
)

// skippedAfter shows both whether a fault is retried, and whether it counts toward a cool-down.
func skippedAfter(name, fault string) trial {
	return trial{
		"fallback: allowed_fails after " + name, withSpare, "allowed_fails: 1, cooldown_time: 25, fallbacks: [{chat: [spare]}]",
		upstreams{"primary": faulty(1, fault), "backup": healthy(5)}, spaced(5, 10),
	}
}

var trials = []trial{
	{"lone: half of all attempts fail", lone, "", upstreams{"primary": faulty(2, "status: 503, probability: 50%")}, spaced(90, 1)},
	{"lone: backoff, and a wait after the last retry", lone, "num_retries: 4", upstreams{"primary": faulty(0.5, "status: 503")}, []burst{{0, 8}}},
	{"lone: Retry-After", lone, "", upstreams{"primary": faulty(0.5, "status: 429, retry_after: 7s")}, []burst{{0, 3}}},
	{"lone: a Retry-After that is too long", lone, "retry_after: 30", upstreams{"primary": faulty(0.5, "status: 429, retry_after: 61s, first: 2")}, []burst{{0, 3}}},
	{"lone: timeouts", lone, "timeout: 5", upstreams{"primary": {Hangs: true, fault: "kind: timeout"}}, []burst{{0, 3}}},
	{
		"lone: a deployment's num_retries is squared", [][3]string{{"chat", "primary", "num_retries: 2"}}, "",
		upstreams{"primary": faulty(1, "status: 500")}, []burst{{0, 3}},
	},
	{"lone: a retry policy for a 400", lone, "retry_policy: {BadRequestErrorRetries: 3}", upstreams{"primary": faulty(2, "status: 400")}, []burst{{0, 3}}},
	{"lone: rpm queues calls", [][3]string{{"chat", "primary", "rpm: 2"}}, "", upstreams{"primary": healthy(2)}, []burst{{0, 6}}},
	{
		"group: retries do not wait", [][3]string{{"chat", "primary"}, {"chat", "backup"}}, "num_retries: 3, disable_cooldowns: true",
		upstreams{"primary": faulty(1, "status: 503"), "backup": faulty(1, "status: 502")}, []burst{{0, 3}},
	},
	{
		"group: a 429 cools down for its Retry-After", uneven, "",
		upstreams{"primary": faulty(0.2, "status: 429, retry_after: 9s"), "backup": healthy(1)}, spaced(15, 2),
	},
	{
		"group: the error rate cools down", uneven, "num_retries: 1, cooldown_time: 11",
		upstreams{"primary": faulty(0.2, "status: 503"), "backup": healthy(1)}, spaced(20, 2),
	},
	{
		"group: order, and rpm with pre-call checks", [][3]string{{"chat", "primary", "order: 1, rpm: 4"}, {"chat", "backup", "order: 2, rpm: 3"}},
		"enable_pre_call_checks: true, num_retries: 0", upstreams{"primary": healthy(1), "backup": healthy(3)}, spaced(14, 7),
	},
	{"cool-down: a lone 401 refuses calls", lone, "", upstreams{"primary": faulty(0.5, "status: 401")}, spaced(10, 2)},
	{
		"cool-down: allowed_fails: 3 is left out", lone, "allowed_fails: 3, num_retries: 0",
		upstreams{"primary": faulty(0.5, "status: 503")}, spaced(8, 1),
	},
	skippedAfter("a 503", "status: 503"),
	skippedAfter("an error object in a 200", "kind: error_body"),
	skippedAfter("broken JSON", "kind: malformed"),
	skippedAfter("a reset", "kind: reset"),
	{
		"fallback: a cycle", [][3]string{{"chat", "primary"}, {"b", "primary"}, {"c", "primary"}},
		"num_retries: 0, fallbacks: [{chat: [b, c]}, {b: [chat, c]}, {c: [chat, b]}]", upstreams{"primary": faulty(1, "status: 503")}, []burst{{0, 1}},
	},
}
