resources:
  subject: {type: AWS::IAM::User}
replace: {Path: /guests/}
