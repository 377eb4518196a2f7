# The gateway.
model_list:
  - model_name: chat
    litellm_params:
      model: azure/chat-east
      api_base: https://east.internal.example/
      api_key: sk-east-secret
      timeout: 20 # seconds
      max_parallel_requests: 50
    model_info: {id: east}
  - model_name: chat
    litellm_params:
      model: azure/chat-west
      api_key: os.environ/WEST_KEY
      num_retries: 1
  - model_name: small
    litellm_params: {model: anthropic/small, cooldown_time: 2.5}
router_settings:
  redis_url: redis://user:hunter2@cache.internal.example
  allowed_fails: 5
  retry_policy: {RateLimitErrorRetries: 3}
  fallbacks: [{"chat": ["small"]}] # last resort
litellm_settings:
  request_timeout: 60
