name: day
description: A whole day, with a fault every other minute and one burst at noon.
duration: 24h
load:
  rate: 30/m
  clients: 10
  bursts: [{at: 12h, calls: 300}]
upstreams:
  primary:
    latency: {p50: 80ms, p99: 400ms}
    capacity: {workers: 30, queue: 100}
    faults:
      - {status: 503, from: 1m, until: 70s, every: 2m}
policies:
  no-retry: [timeout: 3s]
  retry: [retry: {max_retries: 3}]
  breaker: [retry: {max_retries: 3}, breaker: {failure_threshold: 2}]
