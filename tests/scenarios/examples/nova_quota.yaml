admin: true
counts: {project: [identity, /projects, projects, {name__startswith: scenario-}]}
resources:
  first: {type: OS::Keystone::Project, properties: {name: {list_join: ["-", [scenario, {get_param: "OS::stack_id"}]]}}}
  second: {type: OS::Keystone::Project}
  subject: {type: OS::Nova::Quota, properties: {project: {get_resource: first}, cores: 3}}
update: {cores: 0, fixed_ips: 7}
replace: {project: {get_resource: second}}
drift: {service: compute, method: put, path: "/os-quota-sets/{first}", body: {quota_set: {cores: 9}}}
