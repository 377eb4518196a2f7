package wording

// Glossary puts the metrics in plain words, to stand under their names.
var Glossary = map[string]string{
	"success_rate": "calls that succeeded", "ok_p50": "typical success", "ok_p99": "slow success", "p99": "slow call, any end",
	"amplification": "attempts a call", "peak_rps": "busiest 100 ms", "peak_retry_rps": "retries, busiest 100 ms",
	"ttft_p50": "typical first token", "ttft_p99": "slow first token", "cost": "of all served",
	"wasted": "served too late", "early_retries": "before Retry-After", "elapsed": "to the last call's end",
	"recovery": "until success is back", "latency_recovery": "until latency is back",
	"breaker_opens": "across the fleet", "false_opens": "outside any fault",
	"multiplier":   "caller's own retries",
	"time_to_open": "from a fault's start", "time_to_close": "from a fault's end",
}
