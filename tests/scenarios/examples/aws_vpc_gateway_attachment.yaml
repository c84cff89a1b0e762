resources:
  vpc: {type: AWS::EC2::VPC}
  table: {type: AWS::EC2::RouteTable, properties: {VpcId: {get_resource: vpc}}}
  gateway: {type: AWS::EC2::InternetGateway}
  subject:
    type: AWS::EC2::VPCGatewayAttachment
    properties: {VpcId: {get_resource: vpc}, InternetGatewayId: {get_resource: gateway}}
remove: {service: network, method: put, path: "/routers/{table}", body: {router: {external_gateway_info: {}}}}
