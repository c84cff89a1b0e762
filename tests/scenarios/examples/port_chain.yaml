resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.8.0.0/24}}
  one: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}, depends_on: subnet}
  two: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}, depends_on: subnet}
  function:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{port: {get_resource: one}}, {port: {get_resource: two}}]}
  first: {type: OS::Neutron::PortPair, depends_on: function, properties: {ingress: {get_resource: one}, egress: {get_resource: one}}}
  second: {type: OS::Neutron::PortPair, depends_on: function, properties: {ingress: {get_resource: two}, egress: {get_resource: two}}}
  near: {type: OS::Neutron::PortPairGroup, properties: {port_pairs: [{get_resource: first}]}}
  far: {type: OS::Neutron::PortPairGroup, properties: {port_pairs: [{get_resource: second}]}}
  web: {type: OS::Neutron::FlowClassifier, properties: {protocol: tcp, logical_source_port: {get_resource: one}}}
  subject:
    type: OS::Neutron::PortChain
    properties: {description: one, port_pair_groups: [{get_resource: near}]}
update: {port_pair_groups: [{get_resource: near}, {get_resource: far}], flow_classifiers: [{get_resource: web}]}
replace: {port_pair_groups: [{get_resource: far}, {get_resource: near}]}
drift: {service: network, method: put, path: "/sfc/port_chains/{subject}", body: {port_chain: {description: other}}}
remove: {service: network, method: delete, path: "/sfc/port_chains/{subject}"}
counts: {port_chain: [network, /sfc/port_chains, port_chains]}
