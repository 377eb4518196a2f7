name: which-hop-retries
description: A front end calls orders, which calls a database that is flaky and then down. Retries at every hop meet the outage with 27 attempts a call. Retry next to the fault.
duration: 6s
load: {rate: 20/s, arrival: uniform}
upstreams:
  primary: {latency: 60ms, steps: [orders]} # the front end
  orders: {latency: 60ms, steps: [db]}
  db:
    latency: 30ms
    faults:
      - {status: 503, probability: 10%}
      - {status: 503, from: 4.1s} # just before the call that is due at 4 s gets here
policies:
  every-hop:
    client: &three-tries
      - retry: {max_retries: 2, base_delay: 20ms}
    services: {primary: *three-tries, orders: *three-tries}
  at-the-edge: *three-tries # each retry repeats the work of both services
  next-to-the-fault:
    client: []
    services: {orders: *three-tries}
expect:
  every-hop:
    - amplification(4s..6s) == 13 # 3 attempts at primary, 9 at orders and 27 at db, for 3 expected
    - amplification(db) > 9
  at-the-edge:
    - amplification(4s..6s) == 3
    - success_rate(0s..3s) > 95%
  next-to-the-fault:
    - success_rate(0s..3s) > 95%
    - amplification(primary) == 1
    - amplification(orders) == 1
    - amplification(db) < 2
