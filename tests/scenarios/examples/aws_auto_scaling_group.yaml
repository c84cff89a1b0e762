resources:
  launch: {type: AWS::AutoScaling::LaunchConfiguration, properties: {ImageId: cirros, InstanceType: m1.tiny}}
  subject:
    type: AWS::AutoScaling::AutoScalingGroup
    properties: {AvailabilityZones: [nova], LaunchConfigurationName: {get_resource: launch}, MinSize: 0, MaxSize: 2}
update: {MinSize: 1}
