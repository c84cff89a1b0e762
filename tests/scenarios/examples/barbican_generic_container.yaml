counts: {containers: [key-manager, /containers, containers]}
resources:
  one: {type: OS::Barbican::Secret, properties: {payload: first}}
  two: {type: OS::Barbican::Secret, properties: {payload: second}}
  subject:
    type: OS::Barbican::GenericContainer
    properties: {name: box, secrets: [{name: a, ref: {get_resource: one}}]}
replace: {secrets: [{name: a, ref: {get_resource: two}}]}
remove: {service: key-manager, method: delete, path: "/containers/{subject}"}
