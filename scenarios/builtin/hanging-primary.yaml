name: hanging-primary
description: The primary stops answering. A fallback helps only if each attempt has its own timeout, and a breaker spares most calls even that wait.
duration: 8s
load: {rate: 50/s, clients: 2}
upstreams:
  primary:
    latency: {min: 80ms, max: 120ms}
    faults:
      - {kind: timeout, from: 2s}
  backup:
    latency: {min: 150ms, max: 250ms}
policies:
  one-deadline: # the primary uses it all, as "drover check" warns
    - timeout: 2s
    - fallback: {to: [primary, backup]}
  attempt-timeout:
    - timeout: 2s
    - fallback: {to: [primary, backup]}
    - timeout: 700ms
  with-breaker:
    - timeout: 2s
    - fallback: {to: [primary, backup]}
    - breaker: {failure_threshold: 3, open_for: 10s}
    - timeout: 700ms
expect:
  one-deadline:
    - succeeded(2s..8s) == 0
    - attempts(backup) == 0
  attempt-timeout:
    - success_rate == 100%
    - p50(4s..8s) > 800ms
  with-breaker:
    - success_rate == 100%
    - p50(4s..8s) < 300ms
    - attempts(primary) < 0.6 * attempt-timeout.attempts(primary)
