resources:
  subject:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 3
      rolling_updates: {min_in_service: 1}
      resource: {type: OS::Neutron::Net, properties: {name: one}}
update: {resource: {type: OS::Neutron::Net, properties: {name: two}}}
