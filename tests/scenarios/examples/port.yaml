resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  group: {type: OS::Neutron::SecurityGroup}
  subject:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      fixed_ips: [{ip_address: 10.1.0.10}]
      security_groups: [default]
      value_specs: {description: The front door}
update:
  fixed_ips: [{ip_address: 10.1.0.10}, {subnet: {get_resource: subnet}}]
  security_groups: [{get_resource: group}]
  allowed_address_pairs: [{ip_address: 10.1.0.128/25}]
replace: {mac_address: "FA:16:3E:00:00:01"}
drift:
  service: network
  method: put
  path: "/ports/{subject}"
  body: {port: {security_groups: [], fixed_ips: [{ip_address: 10.1.0.11}]}}
remove: {service: network, method: delete, path: "/ports/{subject}"}
