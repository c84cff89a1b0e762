resources:
  subject: {type: OS::Neutron::QoSPolicy, properties: {name: scenario-qos, description: Slow}}
update: {description: Slower}
drift: {service: network, method: put, path: "/qos/policies/{subject}", body: {policy: {description: Fast}}}
remove: {service: network, method: delete, path: "/qos/policies/{subject}"}
admin: true
counts: {policy: [network, /qos/policies, policies, {name: scenario-qos}]}
