resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.8.0.0/24}}
  one: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}, depends_on: subnet}
  two: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}, depends_on: subnet}
  monitor: {type: OS::Neutron::TaaS::TapService, properties: {port: {get_resource: one}}}
  subject:
    type: OS::Neutron::TaaS::TapFlow
    properties: {description: one, port: {get_resource: two}, tap_service: {get_resource: monitor}}
update: {name: renamed}
replace: {direction: IN, vlan_filter: "9,18-20"}
drift: {service: network, method: put, path: "/taas/tap_flows/{subject}", body: {tap_flow: {description: other}}}
remove: {service: network, method: delete, path: "/taas/tap_flows/{subject}"}
counts: {tap_flow: [network, /taas/tap_flows, tap_flows]}
