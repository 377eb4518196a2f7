name: bad-replica
description: One replica of twelve fails every attempt. A plain retry may meet it again, a balancer retries elsewhere, and a breaker for each replica ejects it.
duration: 5s
load: {rate: 200/s, arrival: uniform, clients: 2}
upstreams:
  primary:
    replicas: 12
    latency: {min: 200ms, max: 300ms}
    faults:
      - {status: 503, replicas: [3]}
policies:
  no-retry: [] # with no balance, each attempt goes to a replica at random
  retry:
    - retry: &retry {max_retries: 1, base_delay: 20ms}
  retry-elsewhere:
    - retry: *retry
    - balance: {strategy: round_robin}
  eject:
    - retry: *retry
    - balance: {strategy: round_robin}
    - breaker: {failure_threshold: 5, open_for: 30s}
expect:
  no-retry:
    - success_rate between 88% and 95% # 11 in 12
  retry:
    - success_rate between 98% and 99.95% # 143 in 144
  retry-elsewhere:
    - success_rate == 100%
    - amplification > 1.07
  eject:
    - success_rate == 100%
    - amplification < 1.02
