admin: true
counts: {project: [identity, /projects, projects, {name__startswith: balanced-}]}
resources:
  first: {type: OS::Keystone::Project, properties: {name: {list_join: ["-", [balanced, {get_param: "OS::stack_id"}]]}}}
  second: {type: OS::Keystone::Project}
  subject: {type: OS::Octavia::Quota, properties: {project: {get_resource: first}, loadbalancer: 3}}
update: {loadbalancer: 0, healthmonitor: 7}
replace: {project: {get_resource: second}}
drift: {service: load-balancer, method: put, path: "/lbaas/quotas/{first}", body: {quota: {loadbalancer: 9}}}
