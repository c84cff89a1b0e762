resources:
  subject: {type: OS::Nova::ServerGroup, properties: {rules: {max_server_per_host: 2}}}
replace: {rules: {max_server_per_host: 3}}
remove: {service: compute, method: delete, path: "/os-server-groups/{subject}"}
