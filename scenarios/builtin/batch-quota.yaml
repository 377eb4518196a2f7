name: batch-quota
description: A batch of mixed sizes meets limits on requests and tokens. A limiter that knows of both avoids the 429s, and finishes as soon as the limits allow.
engine: sim # limits by the minute make it last about ten minutes
load:
  calls: 1000
  clients: 20
  classes:
    short:
      share: 80%
      request: {prompt_tokens: {min: 100, max: 500}, output_tokens: 100}
    long:
      share: 20%
      request: {prompt_tokens: {min: 2000, max: 6000}, output_tokens: 500}
upstreams:
  primary:
    latency: {p50: 1s, p99: 4s}
    rate_limit: {rate: 300/m, tokens: 120000/m} # the tokens run out first
policies:
  retry-only:
    - retry: &retry {max_retries: 5, base_delay: 1s}
  requests-only:
    - retry: *retry
    - limiter: {rate: 300/m, shared: true}
  bucket:
    - retry: *retry
    - limiter: {rate: 300/m, tokens: 118000/m, shared: true}
  sliding:
    - retry: *retry
    - limiter: {rate: 300/m, tokens: 118000/m, algorithm: sliding, shared: true}
  adaptive: # knows neither limit, and learns from the 429s
    - retry: *retry
    - limiter: {mode: adaptive, rate: 60/m, step: 10/m, min_rate: 10/m, max_rate: 200/m, shared: true}
  headers: # reads what remains from each answer
    - retry: *retry
    - limiter: {mode: headers, shared: true}
expect:
  retry-only:
    - answers(429) > 500
    - success_rate(long) < retry-only.success_rate(short) # short calls take the tokens first
  requests-only:
    - answers(429) > 500
  bucket:
    - success_rate == 100%
    - answers(429) == 0
    - elapsed < 12m # 1.2 million tokens, give or take a sixth, at 118,000 a minute
  sliding:
    - success_rate == 100%
    - answers(429) == 0
  adaptive:
    - answers(429) < 0.25 * retry-only.answers(429)
  headers:
    - answers(429) < 0.25 * retry-only.answers(429)
