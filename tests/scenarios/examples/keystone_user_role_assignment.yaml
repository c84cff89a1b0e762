admin: true
counts: {user: [identity, /users, users, {name__startswith: scenario-}]}
resources:
  role: {type: OS::Keystone::Role}
  first: {type: OS::Keystone::User, properties: {name: {list_join: ["-", [scenario, {get_param: "OS::stack_id"}]]}}}
  second: {type: OS::Keystone::User}
  subject:
    type: OS::Keystone::UserRoleAssignment
    properties: {user: {get_resource: first}, roles: [{role: {get_resource: role}, domain: default}]}
update: {user: {get_resource: second}, roles: [{role: {get_resource: role}, project: alt}]}
drift: {service: identity, method: delete, path: "/domains/default/users/{first}/roles/{role}"}
