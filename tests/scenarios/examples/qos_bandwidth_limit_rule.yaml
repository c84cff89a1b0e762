resources:
  policy: {type: OS::Neutron::QoSPolicy, properties: {name: scenario-qos}}
  subject:
    type: OS::Neutron::QoSBandwidthLimitRule
    properties: {policy: {get_resource: policy}, max_kbps: 1000}
update: {max_kbps: 2000, direction: ingress}
drift: {service: network, method: put, path: "/qos/policies/{policy}/bandwidth_limit_rules/{subject}", body: {bandwidth_limit_rule: {max_kbps: 2000}}}
remove: {service: network, method: delete, path: "/qos/policies/{policy}/bandwidth_limit_rules/{subject}"}
admin: true
counts: {policy: [network, /qos/policies, policies, {name: scenario-qos}]}
