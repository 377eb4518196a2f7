name: orders-freeze
description: A service at 70% of its capacity, with 2% errors, freezes for three seconds.
duration: 40s
load: {rate: 70/s, clients: 2}
upstreams:
  primary:
    latency: 100ms
    capacity: {workers: 10, queue: 1000}
    faults:
      - {status: 503, probability: 2%}
      - {kind: freeze, from: 5s, until: 8s}
policies:
  no-retry: [timeout: 1s]
tune:
  maximize: success_rate
  require:
    - success_rate(25s..40s) >= 99%
