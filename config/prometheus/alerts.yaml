# Prometheus alerting rules for the controller's /metrics. Scrape with `honor_labels: true`, so that the `namespace`
# label remains the ExtendedDaemonSet's namespace.
groups:
  - name: extendeddaemonset
    rules:
      - alert: ExtendedDaemonSetControllerAbsent
        expr: absent(eds_controller_leader{leader="true"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No controller is the leader, so no pods are created on new nodes.

      - alert: ExtendedDaemonSetControllerOutOfTouch
        expr: eds_controller_caches_current == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The controller cannot list or watch resources. Check its log for the cause.

      - alert: ExtendedDaemonSetControllerRequestsFailing
        expr: |
          sum without (code, method) (rate(rest_client_requests_total{code=~"5xx|<error>"}[5m]))
            / sum without (code, method) (rate(rest_client_requests_total[5m])) > 0.1
          and ignoring (leader) eds_controller_leader
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 10% of the controller's API requests get no response or an HTTP 5xx status.

      - alert: ExtendedDaemonSetCanaryFailed
        expr: max by (namespace, name) (eds_condition{condition="Canary-Failed"}) == 1
        labels: {severity: warning}
        annotations:
          summary: The latest revision of {{ $labels.namespace }}/{{ $labels.name }} failed and was rolled back.

      - alert: ExtendedDaemonSetCanaryPaused
        expr: max by (namespace, name) (eds_condition{condition="Canary-Paused"}) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The canary of {{ $labels.namespace }}/{{ $labels.name }} has been paused for at least 1h.

      - alert: ExtendedDaemonSetRolloutStalled
        expr: |
          max by (namespace, name) (eds_condition{condition="Stalled", reason!="Degraded"}) == 1
          unless max by (namespace, name) (eds_condition{condition=~"Canary-Failed|ReconcileError"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The rollout of {{ $labels.namespace }}/{{ $labels.name }} has been Stalled for at least 15m.

      - alert: ExtendedDaemonSetPodsUnavailable
        expr: max by (namespace, name) (eds_condition{reason=~"NoAvailablePods|Degraded"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.name }} is rolled out, but nodes have no available pod.
            Check its Waiting condition.

      - alert: ExtendedDaemonSetReconcileError
        expr: max by (namespace, name) (eds_condition{condition="ReconcileError"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The controller cannot reconcile {{ $labels.namespace }}/{{ $labels.name }}.
            Check its ReconcileError condition.
