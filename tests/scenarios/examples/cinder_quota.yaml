admin: true
counts: {project: [identity, /projects, projects, {name__startswith: scenario-}]}
resources:
  first: {type: OS::Keystone::Project, properties: {name: {list_join: ["-", [scenario, {get_param: "OS::stack_id"}]]}}}
  second: {type: OS::Keystone::Project}
  subject: {type: OS::Cinder::Quota, properties: {project: {get_resource: first}, volumes: 3}}
update: {volumes: 0, gigabytes: 7}
replace: {project: {get_resource: second}}
drift: {service: volume, method: put, path: "/os-quota-sets/{first}", body: {quota_set: {volumes: 9}}}
