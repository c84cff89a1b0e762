resources:
  vpc: {type: AWS::EC2::VPC}
  subject: {type: AWS::EC2::Subnet, properties: {VpcId: {get_resource: vpc}, CidrBlock: 10.1.0.0/24}}
replace: {CidrBlock: 10.1.0.0/23}
