name: fleet-outage
description: 40 clients, 2% background errors, and a 30 s outage.
duration: 100s
load: {rate: 40/s, clients: 40}
upstreams:
  primary:
    latency: {p50: 80ms, p99: 300ms}
    faults:
      - {status: 503, from: 30s, until: 60s}
      - {status: 500, probability: 2%}
policies:
  current: # the usual defaults
    - breaker: {failure_threshold: 5, open_for: 30s, success_threshold: 3}
    - timeout: 2s
tune:
  policy: current
  vary:
    breaker.failure_threshold: 1..20
    breaker.open_for: 500ms..1m
    breaker.open_jitter: 50% # so that the fleet does not probe in step
    breaker.success_threshold: 1..5
  minimize: answers(503)             # spare the upstream while it is down
  require:
    - success_rate(65s..100s) >= 95% # and be back 5 s after it is
