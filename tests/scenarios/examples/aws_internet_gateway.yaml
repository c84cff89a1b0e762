resources:
  subject: {type: AWS::EC2::InternetGateway}
