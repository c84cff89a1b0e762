admin: true
counts: {service: [identity, /services, services, {type: scenario}]}
resources:
  subject: {type: OS::Keystone::Service, properties: {type: scenario, description: one}}
update: {name: scenario-two, description: null, enabled: false}
drift: {service: identity, method: patch, path: "/services/{subject}", body: {service: {description: other}}}
remove: {service: identity, method: delete, path: "/services/{subject}"}
