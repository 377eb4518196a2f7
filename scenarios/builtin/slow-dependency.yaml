name: slow-dependency
description: A shop can do without its recommendations, but waits for them when they turn slow, until all its workers are taken. A timeout and a breaker on that one hop keep it up.
duration: 8s
load: {rate: 50/s, arrival: uniform}
upstreams:
  primary: # the shop, which holds a worker until its steps have ended
    latency: 50ms
    capacity: {workers: 20, queue: 20}
    steps:
      - parallel: [db, {upstream: recommender, optional: true}]
  db: {latency: 60ms} # healthy throughout
  recommender:
    latency: 120ms
    faults:
      - {kind: latency, delay: 2s, from: 2s, until: 5s}
policies:
  wait:
    - timeout: 1s
  timeout:
    client: [timeout: 1s]
    services:
      primary:
        - by_upstream:
            recommender: [timeout: 250ms]
  timeout-and-breaker:
    client: [timeout: 1s]
    services:
      primary:
        - by_upstream:
            recommender: [breaker: {open_for: 1s}, timeout: 250ms]
expect:
  wait:
    - success_rate(2s..5s) < 10%
    - answers(503, primary) > 30 # its queue is full
    - answers(ok, db) == wait.attempts(db) # yet the database never failed
  timeout:
    - success_rate == 100%
    - p50(2s..5s) > 250ms
  timeout-and-breaker:
    - success_rate == 100%
    - p50(2s..5s) < 200ms
