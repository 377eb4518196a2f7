description: One service's settings, to run against every scenario with --policies.
policies:
  production:
    - timeout: 20s
    - retry: {max_retries: 3, base_delay: 500ms, budget: {ratio: 10%, burst: 10}}
    - timeout: 5s
expect:
  production:
    - amplification < 3
    - collapse == 0
expect_in:
  peak-hours:
    production:
      - success_rate >= 99%
  batch-quota:
    production: [] # this service runs no batches, so nothing is expected there
