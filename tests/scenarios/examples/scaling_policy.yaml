resources:
  group: {type: OS::Heat::AutoScalingGroup, properties: {min_size: 0, max_size: 1, resource: {type: OS::Heat::None}}}
  subject:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: group}, adjustment_type: exact_capacity, scaling_adjustment: 1}
update: {cooldown: 60}
