resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  subject:
    type: OS::Nova::Server
    properties:
      name: one
      image: cirros
      flavor: m1.tiny
      metadata: {role: web, port: 80}
      tags: [blue]
      networks: [{network: {get_resource: net}, fixed_ip: 10.9.0.10}]
update: {name: two, flavor: m1.small, metadata: {role: db}, tags: [green]}
replace: {user_data: "#!/bin/sh\necho new\n"}
drift: {service: compute, method: put, path: "/servers/{subject}", body: {server: {name: other}}}
remove: {service: compute, method: delete, path: "/servers/{subject}"}
