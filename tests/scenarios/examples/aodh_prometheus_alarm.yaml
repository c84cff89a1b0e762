resources:
  subject:
    type: OS::Aodh::PrometheusAlarm
    properties:
      query: ceilometer_cpu
      threshold: 50
update: {threshold: 0.5, comparison_operator: gt}
counts: {alarm: [alarm, /alarms, null]}
