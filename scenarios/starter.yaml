# A drover scenario: a load, an upstream that fails, and the policies to compare.
# Its name is this file's name. "drover check" reviews it and "drover run" runs it.
description: A few errors all the time, and a two-second outage.
duration: 10s # calls fall due for this long

load:
  rate: 50/s
  clients: 10 # each has its own breaker and retry budget
  # bursts: [{at: 2s, calls: 200}]

upstreams:
  primary:
    latency: {p50: 80ms, p99: 300ms}
    capacity: {workers: 40, queue: 100} # beyond these, 503
    faults:
      - {status: 503, from: 3s, until: 5s}
      - {status: 500, probability: 3%}
      - {status: 429, probability: 1%, retry_after: 1s}
      - {kind: timeout, probability: 0.5%} # no answer, ever

# A policy is a list of layers, outermost first. "drover list" shows ready-made ones.
policies:
  no-retry:
    - timeout: 1s
  resilient:
    - timeout: 15s # the whole call, waits included
    - retry: {max_retries: 5, base_delay: 500ms, max_delay: 3s, jitter: full}
    - timeout: 1s # each attempt

# If one of these fails, drover exits with 1.
expect:
  resilient:
    - success_rate >= 98%
    - success_rate > no-retry.success_rate
    - amplification < 2
    - herd == 0
