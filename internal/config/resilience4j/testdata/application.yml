spring:
  datasource.password: hunter2
resilience4j.retry:
  configs:
    default:
      wait-duration: 200ms # shared
      enable-exponential-backoff: true
      exponential-backoff-multiplier: 2
      exponential-max-wait-duration: 5s
      enable-randomized-wait: true
      randomized-wait-factor: 0.3
  instances:
    orders:
      max-attempts: 4 # ours
resilience4j:
  circuitbreaker:
    configs:
      slow: {waitDurationInOpenState: 10s, enableExponentialBackoff: true, exponentialBackoffMultiplier: 3}
    instances.orders.baseConfig: slow
  timelimiter.instances.orders:
    timeoutDuration: "2s"
  ratelimiter.instances.orders: {limitForPeriod: 10, limitRefreshPeriod: 1s}
  bulkhead:
    instances:
      orders:
        maxConcurrentCalls: 10
