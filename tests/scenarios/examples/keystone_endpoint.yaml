admin: true
counts: {endpoint: [identity, /endpoints, endpoints, {region_id: scenario-endpoints}]}
resources:
  region: {type: OS::Keystone::Region, properties: {id: scenario-endpoints}}
  service: {type: OS::Keystone::Service, properties: {type: scenario-endpoints}}
  subject:
    type: OS::Keystone::Endpoint
    properties: {region: {get_resource: region}, service: {get_resource: service}, interface: public, url: "https://one.example.org"}
update: {name: two, interface: internal, url: "https://two.example.org", enabled: false}
drift: {service: identity, method: patch, path: "/endpoints/{subject}", body: {endpoint: {interface: admin}}}
remove: {service: identity, method: delete, path: "/endpoints/{subject}"}
