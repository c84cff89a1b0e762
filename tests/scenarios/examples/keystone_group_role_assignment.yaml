admin: true
counts: {group: [identity, /groups, groups, {name__startswith: scenario-}]}
resources:
  role: {type: OS::Keystone::Role}
  first: {type: OS::Keystone::Group, properties: {name: {list_join: ["-", [scenario, {get_param: "OS::stack_id"}]]}}}
  second: {type: OS::Keystone::Group}
  subject:
    type: OS::Keystone::GroupRoleAssignment
    properties: {group: {get_resource: first}, roles: [{role: {get_resource: role}, domain: default}]}
update: {group: {get_resource: second}, roles: [{role: {get_resource: role}, project: alt}]}
drift: {service: identity, method: delete, path: "/domains/default/groups/{first}/roles/{role}"}
