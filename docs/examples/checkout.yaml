name: checkout
description: A checkout service reads a database and charges a card. Payments is down for five seconds.
engine: sim
duration: 30s
load: {rate: 100/s}
upstreams:
  primary:                   # the checkout service, which the load calls
    replicas: 4
    latency: 10ms
    capacity: {workers: 10, queue: 20}
    steps: [db, payments]
  db:
    latency: {p50: 5ms, p99: 20ms}
  payments:
    latency: {p50: 80ms, p99: 200ms}
    faults:
      - {status: 503, from: 10s, until: 15s}
policies:
  today:
    client: [retry: {max_retries: 2, base_delay: 200ms}, timeout: 2s]
    services:
      primary: [retry: {max_retries: 3, base_delay: 100ms}, timeout: 500ms]
  with-a-budget:
    client: [timeout: 2s]
    services:
      primary: [retry: {max_retries: 3, base_delay: 100ms, budget: {ratio: 10%, burst: 10}}, timeout: 500ms]
expect:
  with-a-budget:
    - amplification(payments) < 1.2
