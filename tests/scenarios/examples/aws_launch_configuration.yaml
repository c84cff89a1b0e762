resources:
  subject: {type: AWS::AutoScaling::LaunchConfiguration, properties: {ImageId: cirros, InstanceType: m1.tiny}}
replace: {InstanceType: m1.small}
