resources:
  subject:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      metric: cpu
      query: '{"=": {"server_group": "web"}}'
      resource_type: instance
      aggregation_method: rate:mean
      threshold: 50
update: {query: '{"=": {"server_group": "db"}}'}
remove: {service: alarm, method: delete, path: "/alarms/{subject}"}
counts: {alarm: [alarm, /alarms, null]}
