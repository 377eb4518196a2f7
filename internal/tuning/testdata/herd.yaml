description: 200 clients call at once, and the upstream serves about 100 a second.
duration: 4s
load:
  rate: 10/s
  clients: 200
  bursts: [{at: 1s, calls: 200}]
upstreams:
  primary:
    latency: {p50: 50ms, p99: 100ms}
    capacity: {workers: 5, queue: 10}
policies:
  current:
    - retry: {max_retries: 5, base_delay: 1s, max_delay: 3s, jitter: none}
tune: # 1,536 combinations
  vary:
    retry.max_retries: 1..8
    retry.base_delay: [50ms, 100ms, 200ms, 300ms, 500ms, 800ms, 1.2s, 2s]
    retry.max_delay: [300ms, 500ms, 800ms, 1.2s, 2s, 5s]
    retry.jitter: [none, equal, full, decorrelated]
  require: [success_rate >= 99%, herd == 0]
  minimize: p99
