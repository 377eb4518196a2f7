name: broken-streams
description: Streams fail after their 200. A retry saves only those that have sent no content, and only an idle timeout ends a stalled one promptly.
duration: 6s
load:
  rate: 50/s
  clients: 5
  request: {stream: true, output_tokens: 10}
upstreams:
  primary:
    latency: {min: 100ms, max: 200ms} # to the first content
    token_delay: 40ms
    faults:
      - {kind: stream_error, probability: 15%} # before any content
      - {kind: truncate, after: 5, probability: 5%}
      - {kind: stall, after: 3, probability: 6%} # keep-alives for ever
policies:
  no-retry:
    - timeout: 4s
  retry:
    - timeout: 4s
    - retry: &retry {max_retries: 4, base_delay: 50ms}
  retry-and-idle:
    - timeout: 4s
    - retry: *retry
    - timeout: {idle: 500ms}
expect:
  no-retry:
    - success_rate between 64% and 84%
  retry:
    - outcome(500) < 0.1 * no-retry.outcome(500)
    - outcome(network) >= no-retry.outcome(network) # half an answer cannot be taken back
    - p99 > 3.9s
  retry-and-idle:
    - succeeded == retry.succeeded
    - p99 < 2s
