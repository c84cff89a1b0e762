resources:
  policy: {type: OS::Neutron::QoSPolicy, properties: {name: scenario-qos}}
  subject:
    type: OS::Neutron::QoSDscpMarkingRule
    properties: {policy: {get_resource: policy}, dscp_mark: 8}
update: {dscp_mark: 16}
drift: {service: network, method: put, path: "/qos/policies/{policy}/dscp_marking_rules/{subject}", body: {dscp_marking_rule: {dscp_mark: 16}}}
remove: {service: network, method: delete, path: "/qos/policies/{policy}/dscp_marking_rules/{subject}"}
admin: true
counts: {policy: [network, /qos/policies, policies, {name: scenario-qos}]}
