name: sticky-failures
description: One client in five is pinned to a broken replica. Retries assume fresh luck, so they add load and save nothing; going elsewhere does.
duration: 6s
load: {rate: 100/s, arrival: uniform, clients: 200}
upstreams:
  primary:
    latency: {min: 50ms, max: 100ms}
    faults:
      - {status: 502, per: client, probability: 20%}
  backup:
    latency: {min: 100ms, max: 150ms}
policies:
  no-retry: []
  retry: # would fail 0.8% if each attempt drew anew
    - retry: {max_retries: 2, base_delay: 200ms}
  fallback:
    - fallback: {to: [primary, backup]}
expect:
  no-retry:
    - success_rate between 68% and 92%
  retry:
    - succeeded == no-retry.succeeded
    - amplification > 1.15
  fallback:
    - success_rate == 100%
    - attempts < retry.attempts
