resources:
  group:
    type: OS::Neutron::SecurityGroup
    properties: {rules: [{protocol: icmp}]}
  subject:
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: {get_resource: group}, port_range_min: 80, port_range_max: 80}
replace: {description: The web}
remove: {service: network, method: delete, path: "/security-group-rules/{subject}"}
