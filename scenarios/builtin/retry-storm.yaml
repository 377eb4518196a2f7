name: retry-storm
description: A two-second freeze ends, but retries of timed-out calls keep the upstream overloaded for good. With a retry budget it recovers.
duration: 20s
load: {rate: 60/s, arrival: uniform, clients: 2}
upstreams:
  primary:
    latency: {min: 40ms, max: 60ms}
    capacity: {workers: 6} # 120 a second, and it serves callers who have left
    faults:
      - {kind: freeze, from: 3s, until: 5s}
policies:
  no-retry:
    - timeout: 500ms
  three-retries: # 240 attempts a second once every one times out
    - retry: {max_retries: 3, base_delay: 100ms, max_delay: 200ms}
    - timeout: 500ms
  budget:
    - retry: {max_retries: 3, base_delay: 100ms, max_delay: 200ms, budget: {ratio: 10%, burst: 5}}
    - timeout: 500ms
expect:
  no-retry:
    - recovery < 4s
  three-retries:
    - storm == 1
    - collapse == 1
    - succeeded(10s..20s) == 0
  budget:
    - storm == 0
    - collapse == 0
    - recovery < 4s
    - amplification < 1.1
