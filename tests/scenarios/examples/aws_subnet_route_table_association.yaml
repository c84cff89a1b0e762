resources:
  vpc: {type: AWS::EC2::VPC}
  subnet: {type: AWS::EC2::Subnet, properties: {VpcId: {get_resource: vpc}, CidrBlock: 10.1.0.0/24}}
  table: {type: AWS::EC2::RouteTable, properties: {VpcId: {get_resource: vpc}}}
  other: {type: AWS::EC2::RouteTable, properties: {VpcId: {get_resource: vpc}}}
  subject:
    type: AWS::EC2::SubnetRouteTableAssociation
    properties: {RouteTableId: {get_resource: table}, SubnetId: {get_resource: subnet}}
replace: {RouteTableId: {get_resource: other}}
remove: {service: network, method: put, path: "/routers/{table}/remove_router_interface", body: {subnet_id: "{subnet}"}}
