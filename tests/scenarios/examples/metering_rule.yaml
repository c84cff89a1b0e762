resources:
  label: {type: OS::Neutron::MeteringLabel, properties: {name: scenario-meter}}
  subject:
    type: OS::Neutron::MeteringRule
    properties: {metering_label_id: {get_resource: label}, remote_ip_prefix: 10.8.0.0/16}
replace: {remote_ip_prefix: 10.8.0.0/17}
remove: {service: network, method: delete, path: "/metering/metering-label-rules/{subject}"}
admin: true
counts: {label: [network, /metering/metering-labels, metering_labels, {name: scenario-meter}]}
