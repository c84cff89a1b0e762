admin: true
counts:
  role: [identity, /roles, roles, {name__startswith: scenario-}]
  domain_role: [identity, /roles, roles, {name__startswith: scenario-, domain_id: default}]
resources:
  subject:
    type: OS::Keystone::Role
    properties: {name: {list_join: ["-", [scenario, {get_param: "OS::stack_id"}]]}}
update: {name: {list_join: ["-", [scenario, {get_param: "OS::stack_id"}, two]]}}
replace: {domain: Default}
drift: {service: identity, method: patch, path: "/roles/{subject}", body: {role: {name: "scenario-{subject}"}}}
remove: {service: identity, method: delete, path: "/roles/{subject}"}
