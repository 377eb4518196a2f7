description: A batch of 150 calls lands on steady traffic, and the upstream allows 50 a second.
duration: 10s
load:
  rate: 25/s
  clients: 4
  bursts: [{at: 1s, calls: 150}]
upstreams:
  primary:
    latency: {p50: 100ms, p99: 300ms}
    rate_limit: {rate: 50/s, burst: 20}
policies:
  current:
    - retry: {max_retries: 2, base_delay: 200ms}
    - limiter: {rate: 25/s, burst: 25}
tune: # 1,500 combinations
  vary:
    limiter.rate: [4/s, 5/s, 6/s, 7/s, 8/s, 9/s, 10/s, 11/s, 12/s, 13/s, 14/s, 15/s, 16/s, 18/s, 20/s, 22/s, 25/s, 28/s, 30/s, 35/s, 40/s, 45/s, 50/s, 55/s, 60/s]
    limiter.burst: [1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 40]
    retry.max_retries: 0..4
  require: [success_rate >= 99%, amplification <= 1.1]
  minimize: p99
