name: three-regions
description: Three regions have unequal quotas, and only together do they cover the load. Equal shares overrun the smallest; weights, or a limiter for each region, fit them all.
duration: 6s
load: {rate: 100/s, arrival: uniform}
upstreams:
  primary: {latency: &latency {min: 40ms, max: 60ms}, rate_limit: {rate: 60/s, burst: 15}}
  west: {latency: *latency, rate_limit: {rate: 40/s, burst: 10}}
  europe: {latency: *latency, rate_limit: {rate: 20/s, burst: 10}}
policies:
  one-region: []
  equal-shares:
    - balance: {to: [primary, west, europe]}
  weighted:
    - balance:
        to: [{upstream: primary, weight: 3}, {upstream: west, weight: 2}, europe]
  a-limiter-each: # a region whose limiter refuses a call is passed over for another
    - balance: {to: [primary, west, europe]}
    - by_upstream:
        primary: [limiter: {rate: 57/s, burst: 10, max_wait: 0}]
        west: [limiter: {rate: 38/s, burst: 5, max_wait: 0}]
        europe: [limiter: {rate: 19/s, burst: 5, max_wait: 0}]
expect:
  one-region:
    - success_rate < 65%
  equal-shares:
    - answers(429, europe) > 50
    - answers(429, primary) == 0
  weighted:
    - success_rate == 100%
  a-limiter-each:
    - success_rate == 100%
    - amplification == 1
