name: slow-tail
description: A few answers take twenty times the usual. A second attempt at the p95 cuts that tail for 5% more load; one at the p50 costs ten times as much.
duration: 8s
load: {rate: 200/s, clients: 10}
upstreams:
  primary:
    latency: {p50: 50ms, p99: 1s} # its p95 is 416 ms
policies:
  no-hedge:
    - timeout: 5s
  hedge-at-p95:
    - timeout: 5s
    - hedge: {after: 416ms}
  hedge-at-p50:
    - timeout: 5s
    - hedge: {after: 50ms}
expect:
  hedge-at-p95:
    - amplification between 1.025 and 1.075
    - p99 < 0.8 * no-hedge.p99
    - p999 < no-hedge.p999
  hedge-at-p50:
    - amplification between 1.44 and 1.56
