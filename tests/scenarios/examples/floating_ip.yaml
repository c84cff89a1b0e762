resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  other: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  subject:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: port}}
update: {port_id: {get_resource: other}}
replace: {value_specs: {description: The shop}}
drift: {service: network, method: put, path: "/floatingips/{subject}", body: {floatingip: {port_id: null}}}
remove: {service: network, method: delete, path: "/floatingips/{subject}"}
