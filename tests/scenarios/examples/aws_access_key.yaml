resources:
  user: {type: AWS::IAM::User}
  subject: {type: AWS::IAM::AccessKey, properties: {UserName: {get_resource: user}}}
