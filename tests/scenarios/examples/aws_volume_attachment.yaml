resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}}
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{network: {get_resource: net}}]}
  first: {type: OS::Cinder::Volume, properties: {size: 1}}
  second: {type: OS::Cinder::Volume, properties: {size: 1}}
  subject:
    type: AWS::EC2::VolumeAttachment
    properties: {InstanceId: {get_resource: server}, VolumeId: {get_resource: first}, Device: /dev/vdb}
replace: {VolumeId: {get_resource: second}}
remove: {service: compute, method: delete, path: "/servers/{server}/os-volume_attachments/{first}"}
