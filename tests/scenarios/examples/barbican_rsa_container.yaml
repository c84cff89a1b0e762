counts: {containers: [key-manager, /containers, containers]}
resources:
  one: {type: OS::Barbican::Secret, properties: {payload: first}}
  two: {type: OS::Barbican::Secret, properties: {payload: second}}
  subject:
    type: OS::Barbican::RSAContainer
    properties: {public_key_ref: {get_resource: one}, private_key_ref: {get_resource: two}}
replace: {name: pair}
remove: {service: key-manager, method: delete, path: "/containers/{subject}"}
