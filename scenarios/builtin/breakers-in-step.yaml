name: breakers-in-step
description: An outage opens every breaker at once, so they all close at once on an upstream that is still weak. Jitter on the open period brings the load back by degrees.
duration: 11s
load: {rate: 200/s, arrival: uniform, clients: 100}
upstreams:
  primary:
    latency: 48ms
    capacity:
      workers: 20 # about 400 a second
      stages: # it restarts cold, and warms up
        - {at: 2s, workers: 4}
        - {at: 4s, workers: 6}
        - {at: 7s, workers: 10}
        - {at: 8s, workers: 20}
    faults:
      - {status: 503, from: 1s, until: 2s}
policies:
  in-step:
    - breaker: {failure_threshold: 2, open_for: 3.75s, success_threshold: 1}
  jittered: # the same on average
    - breaker: {failure_threshold: 2, open_for: 3.75s, success_threshold: 1, open_jitter: 90%}
expect:
  in-step:
    - ok_p99 > 500ms # the backlog
  jittered:
    - ok_p99 < 0.7 * in-step.ok_p99
    - peak_inflight < 0.7 * in-step.peak_inflight
    - success_rate > 0.9 * in-step.success_rate
