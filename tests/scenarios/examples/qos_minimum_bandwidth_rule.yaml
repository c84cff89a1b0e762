resources:
  policy: {type: OS::Neutron::QoSPolicy, properties: {name: scenario-qos}}
  subject:
    type: OS::Neutron::QoSMinimumBandwidthRule
    properties: {policy: {get_resource: policy}, min_kbps: 100}
update: {min_kbps: 200}
drift: {service: network, method: put, path: "/qos/policies/{policy}/minimum_bandwidth_rules/{subject}", body: {minimum_bandwidth_rule: {min_kbps: 200}}}
remove: {service: network, method: delete, path: "/qos/policies/{policy}/minimum_bandwidth_rules/{subject}"}
admin: true
counts: {policy: [network, /qos/policies, policies, {name: scenario-qos}]}
