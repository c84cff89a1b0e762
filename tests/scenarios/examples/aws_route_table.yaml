resources:
  vpc: {type: AWS::EC2::VPC}
  subject: {type: AWS::EC2::RouteTable, properties: {VpcId: {get_resource: vpc}}}
remove: {service: network, method: delete, path: "/routers/{subject}"}
