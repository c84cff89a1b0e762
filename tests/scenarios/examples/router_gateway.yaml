resources:
  router: {type: OS::Neutron::Router}
  other: {type: OS::Neutron::Router}
  subject:
    type: OS::Neutron::RouterGateway
    properties: {router_id: {get_resource: router}, network: public}
replace: {router_id: {get_resource: other}}
remove: {service: network, method: put, path: "/routers/{router}", body: {router: {external_gateway_info: {}}}}
