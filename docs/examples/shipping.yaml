name: shipping
description: The shipping API fails 1% of requests, and is down for four seconds during a deploy.
engine: sim
duration: 40s
load: {rate: 50/s}
upstreams:
  primary:
    api: plain
    latency: {p50: 60ms, p99: 300ms}
    capacity: {workers: 16, queue: 100}
    faults:
      - {status: 503, from: 10s, until: 14s}
      - {status: 500, probability: 1%}
policies:
  today:
    - retry: {max_retries: 3, base_delay: 100ms, multiplier: 1, jitter: none}
    - timeout: 2s
  proposed:
    - retry: {max_retries: 2, base_delay: 3s, jitter: equal}
    - timeout: 2s
expect:
  proposed:
    - success_rate >= 99%
    - ok_p99 < 10s
    - amplification < 1.5
