resources:
  subject:
    type: OS::Aodh::Alarm
    properties:
      meter_name: cpu_util
      threshold: 50
      matching_metadata: {metering.group: web}
      query: [{field: resource_id, value: one}]
update: {statistic: max, matching_metadata: {}}
replace: {meter_name: requests}
sandbox_only: Aodh no longer has threshold alarms
counts: {alarm: [alarm, /alarms, null]}
