name: lost-zone
description: A zone with three of nine replicas stops answering. A retry elsewhere saves the calls, but a third of them wait for a timeout until breakers eject the zone.
duration: 7s
load: {rate: 120/s, arrival: uniform}
upstreams:
  primary:
    replicas: 9
    latency: {min: 40ms, max: 60ms}
    capacity: {workers: 2, queue: 10} # 40 a second each, so two zones can carry the load
    faults:
      - {kind: timeout, replicas: 33%, from: 2s}
policies:
  no-retry:
    - balance: {}
    - timeout: 300ms
  retry-elsewhere:
    - retry: &retry {max_retries: 3, base_delay: 20ms}
    - balance: {}
    - timeout: 300ms
  eject:
    - retry: *retry
    - balance: {}
    - breaker: {failure_threshold: 3, open_for: 30s}
    - timeout: 300ms
expect:
  no-retry:
    - success_rate(3s..7s) between 65% and 68%
  retry-elsewhere:
    - success_rate == 100%
    - p90(3s..7s) > 300ms
    - amplification(3s..7s) > 1.3
  eject:
    - success_rate == 100%
    - p90(3s..7s) < 150ms
    - amplification(3s..7s) == 1
