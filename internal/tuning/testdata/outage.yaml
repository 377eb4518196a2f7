description: Five clients, 5% errors all the time, and an outage of 15 s.
duration: 40s
load: {rate: 25/s, arrival: uniform, clients: 5}
upstreams:
  primary:
    latency: {min: 40ms, max: 60ms}
    faults:
      - {status: 503, from: 10s, until: 25s}
      - {status: 500, probability: 5%}
policies:
  current:
    - breaker: {failure_threshold: 5, open_for: 30s}
tune: # 1,500 combinations
  vary:
    breaker.failure_threshold: 1..15
    breaker.open_for: [100ms, 150ms, 200ms, 300ms, 400ms, 500ms, 700ms, 1s, 1.2s, 1.5s, 2s, 2.5s, 3s, 4s, 5s, 7s, 10s, 15s, 20s, 30s]
    breaker.success_threshold: 1..5
  require: [success_rate >= 52%, false_opens <= 3]
  minimize: answers(503)
