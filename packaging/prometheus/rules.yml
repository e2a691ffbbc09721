# Alert rules for precog. Name this file under rule_files in prometheus.yml, and scrape each agent's
# --http address in a job called precog. docs/monitoring.md explains each rule.
groups:
  - name: precog-shards
    rules:
      - alert: PrecogCutLasting
        expr: max without (cause) (precog_shard_state{state="cut"}) == 1
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.shard }} has been cut for 30 s, and its callers are being turned away"

      - alert: PrecogCutOften
        expr: sum without (cause, enforced) (increase(precog_cuts_total{enforced="true", cause!="drain"}[10m])) > 10
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.shard }} was cut {{ $value | printf "%.0f" }} times in 10 min'

      - alert: PrecogFaultNear
        expr: precog_fault_in_seconds < 300 and ignoring (state) precog_shard_state{state="warn"}
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.shard }} is forecast to reach its limit ({{ $labels.cause }}) in {{ $value | humanizeDuration }}"

      - alert: PrecogWarningLasting
        expr: max without (cause) (precog_shard_state{state="warn"}) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "precog has been warning of {{ $labels.shard }} for 5 min"

      - alert: PrecogWouldCutLasting
        expr: max without (cause) (precog_shard_state{state="would_cut"}) == 1
        for: 30s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.shard }} would have been cut for 30 s, but cuts are not enforced"

      - alert: PrecogBlindLasting
        expr: count without (shard, redis_cluster, cause) (precog_shard_state{state="blind"}) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot tell how {{ $value }} shard(s) are doing, so they are unprotected"

      - alert: PrecogCutsNeedless
        expr: sum without (cause, enforced) (increase(precog_needless_cuts_total{enforced="true"}[1h])) > 20
        labels:
          severity: info
        annotations:
          summary: '{{ $labels.shard }} was cut needlessly {{ $value | printf "%.0f" }} times in an hour; check its deadline, or run precog tune'

  - name: precog-agents
    rules:
      - alert: PrecogAgentDown
        expr: up{job="precog"} == 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} does not answer, so its shards are unprotected"

      - alert: PrecogAgentStuck
        expr: precog_loop_silence_seconds > 5
        for: 30s
        labels:
          severity: warning
        annotations:
          summary: "The event loop of {{ $labels.instance }} has stopped, so its verdicts are out of date"

      - alert: PrecogAlertsUndelivered
        expr: precog_alert_destinations_failing > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot deliver its alerts to the {{ $labels.destination }}"
