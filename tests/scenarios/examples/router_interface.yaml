resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  router: {type: OS::Neutron::Router}
  other: {type: OS::Neutron::Router}
  subject:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
replace: {router: {get_resource: other}}
remove: {service: network, method: put, path: "/routers/{router}/remove_router_interface", body: {subnet_id: "{subnet}"}}
