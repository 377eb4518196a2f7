name: nested-retries
description: An app, its gateway and an SDK each try three times, so an outage meets 27 attempts a call. Retry at one level, or give each a budget.
duration: 6s
load: {rate: 10/s, arrival: uniform}
upstreams:
  primary:
    latency: {min: 40ms, max: 60ms}
    faults:
      - {status: 503, from: 1.95s}
policies:
  one-level:
    - retry: &retry {max_retries: 2, base_delay: 200ms}
  three-levels:
    - retry: *retry
    - retry: *retry
    - retry: *retry
  three-budgets:
    - retry: &budgeted {<<: *retry, budget: {ratio: 10%, burst: 5}}
    - retry: *budgeted
    - retry: *budgeted
expect:
  one-level:
    - amplification(2s..6s) == 3
  three-levels:
    - amplification(2s..6s) == 27
    - succeeded == one-level.succeeded
    - storm == 1
  three-budgets:
    - amplification(2s..6s) < 1.5
    - storm == 0
