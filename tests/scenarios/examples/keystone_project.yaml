admin: true
counts: {project: [identity, /projects, projects, {name__startswith: scenario-}]}
resources:
  parent: {type: OS::Keystone::Project}
  subject:
    type: OS::Keystone::Project
    properties: {name: {list_join: ["-", [scenario, {get_param: "OS::stack_id"}]]}, description: one, tags: [a, b]}
update: {description: two, enabled: false, tags: []}
replace: {parent: {get_resource: parent}}
drift: {service: identity, method: patch, path: "/projects/{subject}", body: {project: {tags: [a]}}}
remove: {service: identity, method: delete, path: "/projects/{subject}"}
