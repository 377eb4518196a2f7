name: sdk-defaults
description: Nine libraries meet a three-second outage with their default settings. Most give up well before it ends.
duration: 7s
load: {rate: 50/s, arrival: uniform, clients: 10}
upstreams:
  primary:
    latency: {min: 80ms, max: 120ms}
    faults:
      - {status: 503, from: 2.01s, until: 5.01s}
policies: # "drover list" shows the layers of each
  openai-go: [preset: openai-go]
  openai-python: [preset: openai-python]
  openai-node: [preset: openai-node]
  anthropic-go: [preset: anthropic-go]
  urllib3: [preset: urllib3]
  go-retryablehttp: [preset: go-retryablehttp]
  aws-standard: [preset: aws-standard]
  resilience4j: [preset: resilience4j]
  dotnet-standard: [preset: dotnet-standard]
expect:
  openai-go: &within-1500ms # two retries, over in 1.5 s
    - succeeded(2.1s..3.4s) == 0
    - amplification(2.1s..3.4s) == 3
  openai-python: *within-1500ms
  openai-node: *within-1500ms
  anthropic-go: *within-1500ms
  resilience4j: *within-1500ms
  urllib3: # never retries an answer to a POST
    - amplification == 1
  aws-standard:
    - success_rate(2.1s..3.4s) < 60%
  go-retryablehttp: # waits 1, 2, 4 and 8 s
    - success_rate == 100%
  dotnet-standard:
    - success_rate >= 99%
