resources:
  subject:
    type: OS::Aodh::CompositeAlarm
    properties:
      composite_rule:
        operator: or
        rules: &rules
          - {type: gnocchi_aggregation_by_metrics_threshold, metrics: [two], aggregation_method: max, threshold: 0}
          - {type: gnocchi_aggregation_by_metrics_threshold, metrics: [one], aggregation_method: mean, threshold: 1}
update: {composite_rule: {operator: and, rules: *rules}}
counts: {alarm: [alarm, /alarms, null]}
