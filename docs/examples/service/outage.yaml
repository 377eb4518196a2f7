description: For 4 seconds, the model behind a service fails six requests in ten.
duration: 10s
drain: 30s
load:
  rate: 10/s
  targets: requests/ask.txt
  success: {not_contains: Sorry} # the service apologises with a 200
upstreams:
  primary:
    latency: 100ms
    faults: [{status: 503, probability: 60%, from: 3s, until: 7s}]
expect:
  service:
    - success_rate >= 85%
    - amplification <= 2
