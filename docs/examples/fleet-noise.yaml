name: fleet-noise
description: The same fleet on an ordinary day, with 2% errors and no outage.
duration: 3m
load: {rate: 40/s, clients: 40}
upstreams:
  primary:
    latency: {p50: 80ms, p99: 300ms}
    faults:
      - {status: 500, probability: 2%}
policies:
  no-breaker: [timeout: 2s]
tune:
  require:
    - success_rate >= 97%
    - false_opens == 0
