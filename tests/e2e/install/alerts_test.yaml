# Unit tests of the alert rules, for `promtool test rules`.
rule_files: [../../../config/prometheus/alerts.yaml]
tests:
  - name: no alert fires for a healthy leader, even if another job's requests fail
    interval: 1m
    input_series:
      - {series: 'eds_controller_leader{job="eds",leader="true"}', values: 1+0x90}
      - {series: 'eds_controller_caches_current{job="eds"}', values: 1 1 0 1+0x87}
      - {series: 'rest_client_requests_total{job="eds",code="2xx",method="PUT"}', values: 0+30x90}
      - {series: 'rest_client_requests_total{job="eds",code="5xx",method="PUT"}', values: 0+1x90}
      - {series: 'rest_client_requests_total{job="kubelet",code="<error>",method="GET"}', values: 0+30x90}
      - {series: 'eds_condition{namespace="a",name="x",condition="Ready"}', values: 1+0x90}
      - {series: 'eds_condition{namespace="a",name="x",condition="Stalled"}', values: 0+0x90}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 90m, exp_samples: []}

  - name: the absent and failing-requests alerts fire if the only controller is a standby that cannot connect
    interval: 1m
    input_series:
      - {series: 'eds_controller_leader{leader="false"}', values: 1+0x30}
      - {series: 'rest_client_requests_total{code="<error>",method="GET"}', values: 0+30x30}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ExtendedDaemonSetControllerAbsent"}', value: 1}
          - {labels: '{alertname="ExtendedDaemonSetControllerRequestsFailing"}', value: 1}

  - name: each failure fires one alert, even if the condition's reason changes
    interval: 1m
    input_series:
      - {series: 'eds_controller_leader{leader="true"}', values: 1+0x61}
      - {series: eds_controller_caches_current, values: 0+0x61}
      - {series: 'eds_condition{name="failed",condition="Canary-Failed"}', values: 1+0x61}
      - {series: 'eds_condition{name="failed",condition="Stalled"}', values: 1+0x61}
      - {series: 'eds_condition{name="stalled",condition="Stalled",reason="A"}', values: 1+0x55 stale}
      - {series: 'eds_condition{name="stalled",condition="Stalled",reason="B"}', values: _x56 1+0x5}
      - {series: 'eds_condition{name="paused",condition="Canary-Paused"}', values: 1+0x61}
      - {series: 'eds_condition{name="malformed",condition="ReconcileError"}', values: 1+0x61}
    promql_expr_test:
      - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="ExtendedDaemonSetControllerOutOfTouch"}', value: 1}
          - {labels: '{alertname="ExtendedDaemonSetCanaryFailed",name="failed"}', value: 1}
          - {labels: '{alertname="ExtendedDaemonSetRolloutStalled",name="stalled"}', value: 1}
          - {labels: '{alertname="ExtendedDaemonSetCanaryPaused",name="paused"}', value: 1}
          - {labels: '{alertname="ExtendedDaemonSetReconcileError",name="malformed"}', value: 1}

  - name: an outage after completion fires one alert, and an EDS without eligible nodes fires none
    interval: 1m
    input_series:
      - {series: 'eds_controller_leader{leader="true"}', values: 1+0x30}
      - {series: 'eds_condition{name="degraded",condition="Stalled",reason="Degraded"}', values: 1+0x30}
      - {series: 'eds_condition{name="degraded",condition="Ready",reason="Degraded"}', values: 0+0x30}
      - {series: 'eds_condition{name="down",condition="Reconciling",reason="NoAvailablePods"}', values: 1+0x30}
      - {series: 'eds_condition{name="idle",condition="Ready",reason="NoEligibleNodes"}', values: 1+0x30}
    promql_expr_test:
      - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ExtendedDaemonSetPodsUnavailable",name="degraded"}', value: 1}
          - {labels: '{alertname="ExtendedDaemonSetPodsUnavailable",name="down"}', value: 1}
