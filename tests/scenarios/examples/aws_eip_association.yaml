resources:
  vpc: {type: AWS::EC2::VPC}
  subnet: {type: AWS::EC2::Subnet, properties: {VpcId: {get_resource: vpc}, CidrBlock: 10.1.0.0/24}}
  nic: {type: AWS::EC2::NetworkInterface, properties: {SubnetId: {get_resource: subnet}}}
  address: {type: AWS::EC2::EIP}
  other: {type: AWS::EC2::EIP}
  subject:
    type: AWS::EC2::EIPAssociation
    properties: {AllocationId: {get_attr: [address, AllocationId]}, NetworkInterfaceId: {get_resource: nic}}
update: {AllocationId: {get_attr: [other, AllocationId]}}
remove: {service: network, method: put, path: "/floatingips/{address}", body: {floatingip: {port_id: null}}}
