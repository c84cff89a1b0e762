resources:
  subject: {type: OS::Neutron::MeteringLabel, properties: {name: scenario-meter}}
replace: {description: Outgoing}
remove: {service: network, method: delete, path: "/metering/metering-labels/{subject}"}
admin: true
counts: {label: [network, /metering/metering-labels, metering_labels, {name: scenario-meter}]}
