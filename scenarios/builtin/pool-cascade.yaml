name: pool-cascade
description: One slow upstream fills a shared worker pool, and traffic that never uses it fails too. A pool for each keeps the damage where it began.
duration: 8s
load:
  rate: 100/s
  arrival: uniform
  classes:
    chat: {share: 50%}
    search: {share: 50%}
upstreams:
  primary:
    latency: 105ms
    faults:
      - {kind: latency, delay: 4s, from: 2s, until: 6s}
  index: # healthy throughout
    latency: 45ms
policies:
  one-pool:
    - bulkhead: {max_concurrent: 40}
    - by_class:
        search: [fallback: {to: [index]}]
  a-pool-each:
    - by_class:
        chat: [bulkhead: {max_concurrent: 20}]
        search: [bulkhead: {max_concurrent: 20}, fallback: {to: [index]}]
expect:
  one-pool:
    - success_rate(search) < 75%
    - answers(ok, index) == one-pool.attempts(index) # yet the index never failed
  a-pool-each:
    - success_rate(search) == 100%
    - success_rate > one-pool.success_rate
