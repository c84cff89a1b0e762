resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
  subject:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      block_device_mapping_v2: [{volume_id: {get_resource: root}}]
      networks: [{port: {get_resource: port}}]
update: {tags: [blue]}
replace: {config_drive: true}
remove: {service: compute, method: delete, path: "/servers/{subject}"}
