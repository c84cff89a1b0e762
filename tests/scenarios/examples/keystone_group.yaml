admin: true
counts: {group: [identity, /groups, groups, {name__startswith: scenario-}]}
resources:
  role: {type: OS::Keystone::Role}
  subject:
    type: OS::Keystone::Group
    properties:
      name: {list_join: ["-", [scenario, {get_param: "OS::stack_id"}]]}
      roles: [{role: {get_resource: role}, domain: default}]
update: {description: two, roles: [{role: {get_resource: role}, project: alt}]}
drift: {service: identity, method: delete, path: "/domains/default/groups/{subject}/roles/{role}"}
remove: {service: identity, method: delete, path: "/groups/{subject}"}
