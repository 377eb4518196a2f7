description: Ten minutes around an outage, from made-up figures in the form that a dashboard exports.
engine: sim
replay:
  file: incident.csv
  columns: {time: Time, rate: Requests (req/s), errors: Errors (%), latency: Latency p50 (ms)}
load: {clients: 10}
policies:
  no-retry:
    - timeout: 5s
  retry:
    - retry: {max_retries: 5, base_delay: 500ms}
    - timeout: 5s
expect:
  no-retry:
    - success_rate < 90%
  retry:
    - success_rate > 84%
    - recovery < 1m
