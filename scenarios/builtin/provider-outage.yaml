name: provider-outage
description: Three providers fail one after another. A chain of four models keeps every call alive, and its order sets the bill.
duration: 10s
load:
  rate: 50/s
  clients: 5
  request: {prompt_tokens: 800, output_tokens: 200}
upstreams: # prices are examples, in dollars a million tokens
  primary:
    latency: {min: 150ms, max: 250ms}
    price: 8 # gpt-4.1
    faults:
      - {status: 503, from: 2s, until: 8s}
  anthropic:
    api: anthropic
    latency: {min: 200ms, max: 300ms}
    models: [claude-sonnet-4.5]
    price: 15
    faults:
      - {status: 529, from: 6s, until: 8s}
  google:
    latency: {min: 100ms, max: 200ms}
    models: [gemini-2.5-flash]
    price: 2.50
    faults:
      - {status: 429, from: 7s, until: 8s}
  deepseek:
    latency: {min: 300ms, max: 400ms}
    models: [deepseek-v3.2]
    price: 0.42
policies:
  no-fallback: []
  best-first:
    - fallback:
        to:
          - primary
          - {upstream: anthropic, model: claude-sonnet-4.5}
          - {upstream: google, model: gemini-2.5-flash}
          - {upstream: deepseek, model: deepseek-v3.2}
  cheapest-first:
    - fallback:
        to:
          - primary
          - {upstream: deepseek, model: deepseek-v3.2}
          - {upstream: google, model: gemini-2.5-flash}
          - {upstream: anthropic, model: claude-sonnet-4.5}
expect:
  no-fallback:
    - succeeded(2s..7.9s) == 0
  best-first:
    - success_rate == 100%
    - succeeded(deepseek) > 0 # the whole chain was needed
    - cost > 2 * cheapest-first.cost
  cheapest-first:
    - success_rate == 100%
    - cost(anthropic) == 0
