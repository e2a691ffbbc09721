# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 15s

tests:
  - name: a lasting cut pages, whatever its cause becomes, and a brief, drained or shadow one does not
    interval: 15s
    input_series:
      - series: precog_shard_state{shard="a", state="cut", cause="stall"}
        values: 1 1 stale
      - series: precog_shard_state{shard="a", state="cut", cause="down"}
        values: _ _ 1 1 1 stale
      - series: precog_shard_state{shard="brief", state="cut", cause="stall"}
        values: 1 stale
      - series: precog_shard_state{shard="planned", state="drained", cause="drain"}
        values: 1x8
      - series: precog_shard_state{shard="shadow", state="would_cut", cause="down"}
        values: 1x8
    alert_rule_test:
      - {alertname: PrecogCutLasting, eval_time: 15s, exp_alerts: []}
      - alertname: PrecogCutLasting
        eval_time: 30s
        exp_alerts:
          - exp_labels: {shard: a, state: cut, severity: critical}
            exp_annotations:
              summary: a has been cut for 30 s, and its callers are being turned away
      - {alertname: PrecogCutLasting, eval_time: 90s, exp_alerts: []}
      - alertname: PrecogWouldCutLasting
        eval_time: 30s
        exp_alerts:
          - exp_labels: {shard: shadow, state: would_cut, severity: warning}
            exp_annotations:
              summary: shadow would have been cut for 30 s, but cuts are not enforced

  - name: cuts between scrapes are counted, if they were enforced
    interval: 15s
    input_series:
      - series: precog_cuts_total{shard="a", cause="stall", enforced="true"}
        values: 1+1x40
      - series: precog_cuts_total{shard="rare", cause="stall", enforced="true"}
        values: 1x20 2x20
      - series: precog_cuts_total{shard="shadow", cause="stall", enforced="false"}
        values: 1+1x40
    alert_rule_test:
      - {alertname: PrecogCutOften, eval_time: 1m, exp_alerts: []}
      - alertname: PrecogCutOften
        eval_time: 10m
        exp_alerts:
          - exp_labels: {shard: a, severity: warning}
            exp_annotations:
              summary: a was cut 40 times in 10 min

  - name: a warning pages only when its fault is near
    interval: 15s
    input_series:
      - series: precog_shard_state{shard="a", state="warn", cause="memory"}
        values: 1x40
      - series: precog_fault_in_seconds{shard="a", cause="memory"}
        values: 600-15x40
    alert_rule_test:
      - {alertname: PrecogFaultNear, eval_time: 5m, exp_alerts: []}
      - alertname: PrecogFaultNear
        eval_time: 6m
        exp_alerts:
          - exp_labels: {shard: a, cause: memory, severity: critical}
            exp_annotations:
              summary: a is forecast to reach its limit (memory) in 4m 0s
      - {alertname: PrecogWarningLasting, eval_time: 4m, exp_alerts: []}
      - alertname: PrecogWarningLasting
        eval_time: 5m
        exp_alerts:
          - exp_labels: {shard: a, state: warn, severity: warning}
            exp_annotations:
              summary: precog has been warning of a for 5 min

  - name: an agent's blind shards are one alert
    interval: 15s
    input_series:
      - series: precog_shard_state{instance="relay", shard="a", state="blind", cause="auth"}
        values: 1x24
      - series: precog_shard_state{instance="relay", shard="b", state="blind", cause="agent_lost"}
        values: 1x24
    alert_rule_test:
      - {alertname: PrecogBlindLasting, eval_time: 4m, exp_alerts: []}
      - alertname: PrecogBlindLasting
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: relay, state: blind, severity: warning}
            exp_annotations:
              summary: relay cannot tell how 2 shard(s) are doing, so they are unprotected

  - name: many needless cuts are reported
    interval: 15s
    input_series:
      - series: precog_needless_cuts_total{shard="a", cause="stall", enforced="true"}
        values: 0+1x240
    alert_rule_test:
      - {alertname: PrecogCutsNeedless, eval_time: 2m, exp_alerts: []}
      - alertname: PrecogCutsNeedless
        eval_time: 1h
        exp_alerts:
          - exp_labels: {shard: a, severity: info}
            exp_annotations:
              summary: a was cut needlessly 240 times in an hour; check its deadline, or run precog tune

  - name: the agent's own troubles are reported
    interval: 15s
    input_series:
      - series: up{job="precog", instance="gone"}
        values: 1 0x24
      - series: up{job="other", instance="other"}
        values: 0x24
      - series: precog_loop_silence_seconds{instance="stuck"}
        values: 0+15x24
      - series: precog_loop_silence_seconds{instance="well"}
        values: 0.1x24
      - series: precog_alert_destinations_failing{instance="mute", destination="webhook"}
        values: 1x24
      - series: precog_alert_destinations_failing{instance="mute", destination="alertmanager"}
        values: 0x24
    alert_rule_test:
      - {alertname: PrecogAgentDown, eval_time: 1m, exp_alerts: []}
      - alertname: PrecogAgentDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: precog, instance: gone, severity: warning}
            exp_annotations:
              summary: gone does not answer, so its shards are unprotected
      - alertname: PrecogAgentStuck
        eval_time: 1m
        exp_alerts:
          - exp_labels: {instance: stuck, severity: warning}
            exp_annotations:
              summary: The event loop of stuck has stopped, so its verdicts are out of date
      - alertname: PrecogAlertsUndelivered
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: mute, destination: webhook, severity: warning}
            exp_annotations:
              summary: mute cannot deliver its alerts to the webhook
