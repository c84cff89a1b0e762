resources:
  subject:
    type: OS::Aodh::GnocchiResourcesAlarm
    properties:
      metric: cpu
      resource_id: one
      resource_type: instance
      aggregation_method: mean
      threshold: 50
update: {resource_id: two, granularity: 300}
counts: {alarm: [alarm, /alarms, null]}
