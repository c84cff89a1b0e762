resources:
  subject:
    type: OS::Aodh::GnocchiAggregationByMetricsAlarm
    properties:
      metrics: [one, two]
      aggregation_method: max
      threshold: 50
update: {metrics: [one], evaluation_periods: 3}
counts: {alarm: [alarm, /alarms, null]}
