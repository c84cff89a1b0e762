resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  group: {type: OS::Neutron::SecurityGroup}
  subject:
    type: AWS::EC2::NetworkInterface
    properties: {SubnetId: {get_resource: subnet}, PrivateIpAddress: 10.1.0.9, GroupSet: [default]}
update: {GroupSet: [{get_resource: group}]}
replace: {Description: Front}
drift: {service: network, method: put, path: "/ports/{subject}", body: {port: {security_groups: []}}}
remove: {service: network, method: delete, path: "/ports/{subject}"}
