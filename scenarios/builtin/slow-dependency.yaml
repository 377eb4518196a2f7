name: slow-dependency
description: A shop can do without its recommendations, but waits for them when they turn slow, until all its workers are taken. A timeout and a breaker on that one hop keep it up.
duration: 8s
load: {rate: 50/s, arrival: uniform}
upstreams:
  primary: # the shop, which holds a worker until its steps have ended
    latency: 15ms
    capacity: {workers: 20, queue: 20}
    steps:
      - parallel: [db, {upstream: recommender, optional: true}]
  db: {latency: 20ms} # healthy throughout
  recommender:
    latency: 40ms
    faults:
      - {kind: latency, delay: 2s, from: 2s, until: 6s}
policies:
  wait:
    - timeout: 1s
  timeout:
    client: [timeout: 1s]
    services:
      primary:
        - by_upstream:
            recommender: [timeout: 200ms]
  timeout-and-breaker:
    client: [timeout: 1s]
    services:
      primary:
        - by_upstream:
            recommender: [breaker: {open_for: 1s}, timeout: 200ms]
expect:
  wait:
    - success_rate(2s..6s) < 10%
    - answers(503, primary) > 50 # its queue is full
    - answers(ok, db) == wait.attempts(db) # yet the database never failed
  timeout:
    - success_rate == 100%
    - p50(2s..6s) > 200ms
  timeout-and-breaker:
    - success_rate == 100%
    - p50(2s..6s) < 100ms
