resources:
  subject:
    type: OS::Aodh::EventAlarm
    properties:
      description: A server has stopped
      event_type: compute.instance.power_off.end
      query: [{field: traits.state, value: stopped}]
      alarm_actions: [http://alarms.invalid/one, http://alarms.invalid/one]
      ok_queues: [calm]
update: {description: null, query: null, severity: critical, enabled: false, ok_queues: []}
replace: {time_constraints: [{name: nights, start: 0 23 * * *, duration: 3600}]}
drift:
  service: alarm
  method: put
  path: /alarms/{subject}
  body: {name: renamed, type: event, event_rule: {event_type: other}}
remove: {service: alarm, method: delete, path: "/alarms/{subject}"}
counts: {alarm: [alarm, /alarms, null]}
