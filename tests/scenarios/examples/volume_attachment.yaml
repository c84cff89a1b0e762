resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}}
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{network: {get_resource: net}}]}
  first: {type: OS::Cinder::Volume, properties: {size: 1}}
  subject:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: first}}
update: {mountpoint: /dev/vdc}
remove: {service: compute, method: delete, path: "/servers/{server}/os-volume_attachments/{first}"}
