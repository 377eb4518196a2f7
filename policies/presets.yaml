# docs/presets.md says which version each library's preset models. internal/presetdiff knows where it differs.

- name: critical
  description: A user is waiting. 10 s an attempt, 2 quick retries.
  layers:
    - retry: {max_retries: 2, base_delay: 500ms, max_delay: 5s}
    - timeout: 10s
- name: normal
  description: Everyday calls. 30 s an attempt, 3 retries.
  layers:
    - retry: {max_retries: 3}
    - timeout: 30s
- name: patient
  description: Long answers. 120 s an attempt, 5 retries.
  layers:
    - retry: {max_retries: 5}
    - timeout: 120s
- name: background
  description: Batch jobs. 300 s an attempt, 10 slow retries.
  layers:
    - retry: {max_retries: 10, base_delay: 2s, max_delay: 60s}
    - timeout: 300s
- name: health-check
  description: One attempt of 5 s.
  layers:
    - retry: {max_retries: 0}
    - timeout: 5s

- name: backoff-jitter
  description: 5 retries from 1 s, doubling to 60 s, ±30%.
  layers:
    - retry: &backoff-jitter {max_retries: 5, base_delay: 1s, max_delay: 60s, jitter: 30%}
- name: error-aware
  description: 5 retries from 1 s, doubling to 60 s, ±25%, and twice as long after a 429.
  layers:
    - retry: {<<: *backoff-jitter, jitter: 25%, delay_factor: {429: 2}}
- name: overload
  description: 7 retries from 2 s, ×2.5 up to 120 s, under a breaker of 3 failures and 60 s.
  layers:
    - breaker: {failure_threshold: 3, open_for: 60s}
    - retry: {max_retries: 7, base_delay: 2s, multiplier: 2.5, max_delay: 120s}
- name: retry-breaker
  description: backoff-jitter under a breaker of 5 failures, 30 s and 2 successes.
  layers:
    - breaker: {failure_threshold: 5, open_for: 30s, success_threshold: 2}
    - retry: *backoff-jitter
- name: plain-backoff
  description: 3 attempts, 1 s and 2 s apart, with no jitter.
  layers:
    - retry: {max_retries: 2, base_delay: 1s, jitter: none}

- name: openai-go
  description: OpenAI's Go SDK. 2 retries, spent quotas too; obeys hints up to 2 min exactly.
  layers:
    - retry: &sdk
        max_retries: 2
        base_delay: 500ms
        max_delay: 8s
        jitter: 75%..100%
        retry_on: [408, 409, 429, quota, 5xx, timeout, network]
        retry_except: [bad_body, cut_body]
        retry_after: exact
        max_retry_after: 2m
        ignore_hints: [reset, body]
    # The Go clients inherit their connect timeout from http.DefaultTransport.
    - timeout: {connect: 30s, first_token: 10m}
- name: openai-python
  description: OpenAI's Python SDK. As openai-go, with 5 s to connect; a hint of 0 is no hint.
  layers:
    - retry: {<<: *sdk, retry_except: [bad_body], min_retry_after: 1ns}
    - timeout: {connect: 5s, first_token: 10m, idle: 10m}
- name: openai-node
  description: OpenAI's Node SDK. As openai-go, with Node's timeouts; ignores a hint over 60 s.
  layers:
    - retry: {<<: *sdk, max_retry_after: 60s, ignore_long_retry_after: true}
    # These are the timeouts of Node's fetch. Its 10 s to connect is on a timer that fires about half a second late.
    - timeout: {connect: 10500ms, first_token: 5m, idle: 5m}
- name: anthropic-go
  description: Anthropic's Go SDK. 2 retries, 10 min an attempt; obeys a hint of any length.
  layers:
    - retry: {<<: *sdk, retry_except: [bad_body], max_retry_after: 720h}
    - timeout: {total: 10m, connect: 30s}
- name: urllib3
  description: A urllib3 pool sending a POST. Retries only failures to connect, 3 times, at once.
  layers:
    - retry: {max_retries: 3, base_delay: 0, max_delay: 120s, jitter: none, retry_on: [connect], retry_after: ignore, ignore_hints: [should_retry]}
- name: go-retryablehttp
  description: HashiCorp's client. 4 retries after 1, 2, 4 and 8 s, with no jitter and no timeout.
  layers:
    - retry:
        max_retries: 4
        base_delay: 1s
        max_delay: 30s
        jitter: none
        retry_on: [429, quota, 5xx, timeout, network]
        retry_except: [501, bad_body, cut_body]
        retry_after: exact
        retry_after_on: [429, quota, 503]
        max_retry_after: 720h
        ignore_hints: [should_retry, reset, body]
    - timeout: {connect: 30s}
- name: aws-standard
  description: The AWS SDKs' standard mode. 3 attempts, full jitter, a budget; retries throttling codes.
  layers:
    - retry:
        max_retries: 2
        base_delay: 1s
        max_delay: 20s
        jitter: full
        retry_on: [500, 502, 503, 504, aws_retryable, timeout, network]
        retry_except: [bad_body]
        retry_after: ignore
        ignore_hints: [should_retry]
        budget: {ratio: 20%, burst: 100, timeout_cost: 2, refund: true}
    - timeout: {connect: 60s, first_token: 60s, idle: 60s}
- name: resilience4j
  description: 3 attempts 500 ms apart on any failure, around a breaker of 50% of 100 calls.
  layers:
    - retry: {max_retries: 2, base_delay: 500ms, multiplier: 1, jitter: none, retry_on: [any], retry_after: ignore, ignore_hints: [should_retry]}
    - breaker:
        failure_rate: 50%
        window: 100
        min_calls: 100
        open_for: 60s
        half_open_max_calls: 10
        success_threshold: 6
        reopen_threshold: 5
        fail_on: [any]
- name: dotnet-standard
  description: .NET's standard handler. 30 s in all, 3 retries, a breaker of 10%, 10 s an attempt.
  layers:
    - bulkhead: {max_concurrent: 1000}
    - timeout: 30s
    - retry:
        max_retries: 3
        base_delay: 2s
        max_delay: 24h
        jitter: polly
        retry_on: &dotnet-transient [408, 429, quota, 5xx, timeout, network]
        retry_after: exact
        max_retry_after: 720h
        ignore_hints: [should_retry, reset, body]
    - breaker:
        failure_rate: 10%
        window: 30s
        min_calls: 100
        open_for: 5s
        half_open_max_calls: 1
        success_threshold: 1
        fail_on: *dotnet-transient
    - timeout: 10s
