admin: true
counts: {project: [identity, /projects, projects, {name: scenario-network-quota}]}
resources:
  project: {type: OS::Keystone::Project, properties: {name: scenario-network-quota}}
  subject: {type: OS::Neutron::Quota, properties: {project: {get_resource: project}, port: 3}}
update: {port: 0, router: 7}
drift: {service: network, method: put, path: "/quotas/{project}", body: {quota: {port: 9}}}
