resources:
  policy: {type: OS::Neutron::QoSPolicy, properties: {name: scenario-qos}}
  subject:
    type: OS::Neutron::QoSMinimumPacketRateRule
    properties: {policy: {get_resource: policy}, min_kpps: 10}
update: {min_kpps: 20, direction: any}
drift: {service: network, method: put, path: "/qos/policies/{policy}/minimum_packet_rate_rules/{subject}", body: {minimum_packet_rate_rule: {min_kpps: 20}}}
remove: {service: network, method: delete, path: "/qos/policies/{policy}/minimum_packet_rate_rules/{subject}"}
admin: true
counts: {policy: [network, /qos/policies, policies, {name: scenario-qos}]}
