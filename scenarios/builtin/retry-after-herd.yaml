name: retry-after-herd
description: 200 clients are told the same Retry-After. Obeying it to the letter makes a herd; adding jitter to it does not.
duration: 6s
load:
  rate: 20/s
  clients: 200
  bursts:
    - {at: 1s, calls: 200}
upstreams:
  primary:
    latency: {min: 60ms, max: 100ms}
    capacity: {workers: 20} # 250 a second; the rest queue
    faults:
      - {status: 429, retry_after: 2s, from: 700ms, until: 1.7s}
policies:
  ignore: # comes back too soon, and runs out of retries
    - retry: {max_retries: 2, base_delay: 100ms, jitter: none, retry_after: ignore}
  exact: # as most SDKs do
    - retry: {max_retries: 2, base_delay: 2s, retry_after: exact}
  spread: # the hint, plus a jittered delay
    - retry: {max_retries: 2, base_delay: 2s, retry_after: spread}
expect:
  ignore:
    - early_retries >= 400
    - success_rate < 50%
  exact:
    - herd == 1
    - peak_inflight >= 150
  spread:
    - success_rate == 100%
    - early_retries == 0
    - herd == 0
    - peak_retry_rps < 0.3 * exact.peak_retry_rps
