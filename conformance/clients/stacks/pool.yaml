heat_template_version: wallaby
description: A scaling group of servers.
parameters:
  network: {type: string}
resources:
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 2
      resource:
        type: OS::Nova::Server
        properties:
          image: cirros
          flavor: m1.tiny
          networks: [{network: {get_param: network}}]
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: pool}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
outputs:
  grow_url: {value: {get_attr: [grow, alarm_url]}}
