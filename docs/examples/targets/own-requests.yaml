description: Requests from a vegeta targets file, against a limit on tokens.
duration: 5s
load:
  rate: 40/s
  targets: requests/targets.txt
upstreams:
  primary:
    latency: 50ms
    token_delay: 2ms
    rate_limit: {tokens: 1500/s}
policies:
  no-limiter: []
  limiter:
    - limiter: {tokens: 1400/s}
expect:
  limiter:
    - success_rate > no-limiter.success_rate
