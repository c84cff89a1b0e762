admin: true
counts: {host: [reservation, /os-hosts, hosts]}
resources:
  subject: {type: OS::Blazar::Host, properties: {name: small-spare, extra_capability: {gpus: 1}}}
replace: {extra_capability: {gpus: 2}}
remove: {service: reservation, method: delete, path: "/os-hosts/{subject}"}
