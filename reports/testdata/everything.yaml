name: everything
description: An outage of the primary, with classes, streams, prices, a fallback and breakers.
duration: 20s
runs: 3
load:
  rate: 60/s
  clients: 4
  classes:
    chat: {share: 70%, request: {stream: true, output_tokens: 20}}
    batch: {share: 30%, request: {output_tokens: 400}}
upstreams:
  primary:
    latency: {p50: 80ms, p99: 400ms}
    capacity: {workers: 30, queue: 50}
    price: 8
    faults:
      - {status: 503, from: 5s, until: 10s}
      - {status: 429, probability: 2%, retry_after: 1s}
  backup:
    latency: 150ms
    price: 15
policies:
  no-retry: [timeout: 300ms]
  retry:
    - retry: {max_retries: 6, base_delay: 100ms, retry_after: ignore}
  failover:
    - fallback: {to: [primary, backup]}
    - breaker: {failure_threshold: 5, open_for: 2s}
expect:
  retry:
    - amplification < 1.2
    - p99(chat) < 2 * failover.p99(chat)
  failover:
    - success_rate == 100%
