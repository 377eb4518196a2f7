name: timeout-tiers
description: No one timeout suits both short chats and long reports. A short one kills the reports, a long one leaves chats hanging, and one for each class does neither.
duration: 6s
load:
  rate: 40/s
  clients: 4
  request: {stream: true}
  classes:
    chat: {share: 80%, request: {output_tokens: 5}} # 0.3 s
    report: {share: 20%, request: {output_tokens: 40}} # 2 s
upstreams:
  primary:
    latency: {min: 80ms, max: 120ms}
    token_delay: 50ms
    faults:
      - {kind: timeout, probability: 10%, first: 1}
policies:
  short-for-all:
    - retry: &retry {max_retries: 1, base_delay: 100ms}
    - timeout: 800ms
  long-for-all:
    - retry: *retry
    - timeout: 3s
  tiered:
    - retry: *retry
    - by_class:
        chat: [timeout: 800ms]
        report: [timeout: 3s]
expect:
  short-for-all:
    - succeeded(report) == 0
  long-for-all:
    - success_rate == 100%
    - p99(chat) > 3s
  tiered:
    - success_rate == 100%
    - p99(chat) < 1.5s
