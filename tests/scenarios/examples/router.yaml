resources:
  subject:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: public}
update: {name: two, tags: [edge]}
drift: {service: network, method: put, path: "/routers/{subject}", body: {router: {external_gateway_info: {}}}}
remove: {service: network, method: delete, path: "/routers/{subject}"}
