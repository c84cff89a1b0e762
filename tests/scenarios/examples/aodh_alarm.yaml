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
sandbox_only: Aodh has threshold alarms only from Ussuri to Wallaby
counts: {alarm: [alarm, /alarms, null]}
