name: agent-task
description: An agent's task is 8 to 20 model calls, of which 96% succeed, so only about 57% of tasks finish. Retrying each step finishes more tasks than retrying the task, for less.
duration: 6s
load: {rate: 40/s, arrival: uniform}
upstreams:
  primary: # the agent; one call is one whole task
    steps:
      - upstream: llm
        times: {min: 8, max: 20}
        request: {prompt_tokens: 1000, output_tokens: 100}
        prompt_growth: 500 # each step sends the history again
  llm:
    latency: {min: 80ms, max: 120ms} # far quicker than a real model, to keep a live run short
    price: {input: 2, output: 8}
    faults:
      - {status: 503, probability: 4%}
policies:
  no-retry: []
  retry-the-task: &retry
    - retry: {max_retries: 2, base_delay: 50ms}
  retry-each-step:
    client: []
    services: {primary: *retry}
expect:
  no-retry:
    - success_rate between 45% and 70%
  retry-the-task:
    - success_rate > no-retry.success_rate
    - amplification(llm) > 1.1
  retry-each-step:
    - success_rate >= 98%
    - success_rate > retry-the-task.success_rate
    - amplification(llm) < 1.07
    - cost < retry-the-task.cost
