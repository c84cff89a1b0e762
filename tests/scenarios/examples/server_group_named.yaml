resources:
  subject: {type: OS::Nova::ServerGroup, properties: {name: spread, policies: [soft-anti-affinity]}}
replace: {policies: [affinity]}
remove: {service: compute, method: delete, path: "/os-server-groups/{subject}"}
