resources:
  subject: {type: AWS::CloudFormation::WaitConditionHandle}
calls_back: true
