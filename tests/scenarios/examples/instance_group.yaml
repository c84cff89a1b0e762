resources:
  launch: {type: AWS::AutoScaling::LaunchConfiguration, properties: {ImageId: cirros, InstanceType: m1.tiny}}
  subject:
    type: OS::Heat::InstanceGroup
    properties: {AvailabilityZones: [nova], LaunchConfigurationName: {get_resource: launch}, Size: 0}
update: {Size: 1}
