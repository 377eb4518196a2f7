description: The primary fails half its attempts and the backup a fifth. nginx tries one and then the other.
duration: 2s
load: {rate: 100/s, arrival: uniform}
upstreams:
  primary:
    listen: 127.0.0.1:9101
    latency: 10ms
    faults: [{status: 503, probability: 50%}]
  backup:
    listen: 127.0.0.1:9102
    latency: 10ms
    faults: [{status: 503, probability: 20%}]
policies:
  in-the-client:
    - fallback: {to: [primary, backup]}
  nginx:
    - via: http://127.0.0.1:9100
  retry-over-nginx:
    - retry: {max_retries: 2, base_delay: 10ms}
    - via: http://127.0.0.1:9100
expect:
  nginx:
    - amplification between 1.4 and 1.6
    - attempts == in-the-client.attempts # they meet the same faults
  retry-over-nginx:
    - success_rate >= 99%
