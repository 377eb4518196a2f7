name: flapping
description: The upstream is down one second in every three. A breaker that stays open for longer than that turns away more calls than the faults do.
duration: 12s
load: {rate: 50/s, arrival: uniform}
upstreams:
  primary:
    latency: {min: 20ms, max: 40ms}
    faults:
      - {status: 503, from: 1s, until: 2s, every: 3s}
policies:
  no-breaker: []
  open-5s:
    - breaker: {failure_threshold: 5, open_for: 5s}
  open-250ms:
    - breaker: {failure_threshold: 5, open_for: 250ms}
expect:
  no-breaker:
    - success_rate between 65% and 68%
  open-5s:
    - success_rate < 0.5 * no-breaker.success_rate
  open-250ms:
    - success_rate > 0.85 * no-breaker.success_rate
    - answers(503) < 0.25 * no-breaker.answers(503) # and it still spares the upstream
