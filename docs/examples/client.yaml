name: client
description: Each call is told to wait a second, then meets a 503, and then gets through.
upstreams:
  primary:
    latency: 50ms
    faults:
      - {status: 429, retry_after: 1s, first: 1}
      - {status: 503, first: 2}
expect:
  client:
    - success_rate == 100%
    - early_retries == 0
    - instant_retries == 0
