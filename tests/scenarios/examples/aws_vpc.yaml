resources:
  subject: {type: AWS::EC2::VPC, properties: {CidrBlock: 10.1.0.0/16}}
replace: {CidrBlock: 10.2.0.0/16}
remove: {service: network, method: delete, path: "/networks/{subject}"}
