# An edge proxy in front of one API.
static_resources:
  listeners:
  - name: edge
    address:
      socket_address: {address: 0.0.0.0, port_value: 8080}
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: edge
          route_config:
            virtual_hosts:
            - name: all
              domains: ["secret-host.example"]
              routes:
              - name: chat
                match: {prefix: /chat}
                request_headers_to_add:
                - header: {key: authorization, value: Bearer sk-secret}
                route:
                  cluster: api
                  timeout: "30s"   # the longest answer
                  retry_policy:
                    retry_on: 5xx
                    num_retries: 3

              # Everything else.
              - match: {prefix: /}
                route: {cluster: api}
          http_filters:
          - name: envoy.filters.http.router
  clusters:
  - name: api
    type: STRICT_DNS
    outlier_detection:
      max_ejection_percent: 50
    load_assignment:
      cluster_name: api
      endpoints:
      - lb_endpoints:
        - endpoint:
            address:
              socket_address: {address: secret-host.example, port_value: 443}
