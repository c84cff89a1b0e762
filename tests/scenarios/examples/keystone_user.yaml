admin: true
counts: {user: [identity, /users, users, {name__startswith: scenario-}]}
resources:
  group: {type: OS::Keystone::Group}
  role: {type: OS::Keystone::Role}
  subject:
    type: OS::Keystone::User
    properties:
      name: {list_join: ["-", [scenario, {get_param: "OS::stack_id"}]]}
      password: first-password
      email: someone@example.org
      default_project: alt
      groups: [{get_resource: group}]
update: {password: second-password, email: null, default_project: null, groups: [], roles: [{role: {get_resource: role}, domain: default}]}
drift: {service: identity, method: delete, path: "/groups/{group}/users/{subject}"}
remove: {service: identity, method: delete, path: "/users/{subject}"}
