name: expired-key
description: A key that three clients in ten use expires. Retrying its 401s saves no call, and swamps the upstream for everyone else.
duration: 6s
load: {rate: 80/s, arrival: uniform, clients: 240}
upstreams:
  primary:
    latency: {min: 40ms, max: 60ms}
    capacity: {workers: 7} # the rest queue
    faults:
      # Checking a key holds a worker too.
      - {status: 401, code: invalid_api_key, per: client, probability: 30%, from: 1s, work: 40ms}
policies:
  retry-anything:
    - retry: {max_retries: 7, base_delay: 50ms, max_delay: 200ms, retry_on: any}
  retry-transient: # the default: a 401 is final
    - retry: {max_retries: 7, base_delay: 50ms, max_delay: 200ms}
expect:
  retry-anything:
    - succeeded == retry-transient.succeeded
    - amplification > 2
    - ok_p99 > 5 * retry-transient.ok_p99
  retry-transient:
    - amplification == 1
    - ok_p99 < 100ms
