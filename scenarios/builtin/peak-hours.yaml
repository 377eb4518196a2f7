name: peak-hours
description: A busy provider fails one attempt in sixteen, at random. A few retries hide nearly all of that, for about 6% more load.
duration: 8s
load:
  rate: 100/s
  clients: 20
  stages:
    - {at: 2s, rate: 200/s, ramp: 2s}
upstreams:
  primary:
    latency: {p50: 150ms, p99: 500ms}
    faults:
      - {status: 503, probability: 4%}
      - {status: 429, probability: 2%, retry_after: 1s}
policies:
  no-retry:
    - timeout: 3s
  one-retry: # fails 6% of 6%
    - retry: {max_retries: 1, base_delay: 200ms}
    - timeout: 3s
  three-retries:
    - retry: {max_retries: 3, base_delay: 200ms}
    - timeout: 3s
expect:
  no-retry:
    - success_rate between 91% and 97%
  one-retry:
    - success_rate >= 98.5%
  three-retries:
    - success_rate >= 99.8%
    - amplification between 1.03 and 1.1
    - early_retries == 0
    - storm == 0
