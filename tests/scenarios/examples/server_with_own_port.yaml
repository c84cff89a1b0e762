resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  subject:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      metadata: {role: web}
      networks: [{subnet: {get_resource: subnet}, fixed_ip: 10.9.0.10}]
update: {networks: [{subnet: {get_resource: subnet}, fixed_ip: 10.9.0.11}]}
replace: {config_drive: true}
drift: {service: compute, method: delete, path: "/servers/{subject}/metadata/role"}
remove: {service: compute, method: delete, path: "/servers/{subject}"}
