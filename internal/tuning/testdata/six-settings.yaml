description: A burst, then a short outage, on an upstream with a slow tail and little room.
duration: 8s
load:
  rate: 40/s
  clients: 4
  bursts: [{at: 1s, calls: 100}]
upstreams:
  primary:
    latency: {p50: 60ms, p99: 200ms}
    capacity: {workers: 8, queue: 15}
    faults:
      - {status: 503, from: 4s, until: 5s}
      - {kind: latency, delay: 3s, probability: 1%}
policies:
  current:
    - retry: {max_retries: 3, base_delay: 1s}
    - bulkhead: {max_concurrent: 50, max_wait: 30s}
    - timeout: 10s
tune:
  vary:
    retry.max_retries: 0..10
    retry.base_delay: 10ms..10s
    retry.multiplier: 1..4
    retry.max_delay: 100ms..30s
    bulkhead.max_concurrent: 1..50
    timeout.total: 50ms..10s
  require: [success_rate >= 99%, amplification <= 1.5]
  minimize: p99
