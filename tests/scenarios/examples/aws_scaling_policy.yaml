resources:
  group: {type: OS::Heat::AutoScalingGroup, properties: {min_size: 0, max_size: 1, resource: {type: OS::Heat::None}}}
  subject:
    type: AWS::AutoScaling::ScalingPolicy
    properties: {AutoScalingGroupName: {get_resource: group}, AdjustmentType: ExactCapacity, ScalingAdjustment: 1}
update: {Cooldown: 60}
