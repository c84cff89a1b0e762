resources:
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}
  address: {type: OS::Nova::FloatingIP, properties: {pool: public}}
  other: {type: OS::Nova::FloatingIP, properties: {pool: public}}
  subject:
    type: OS::Nova::FloatingIPAssociation
    properties: {server_id: {get_resource: server}, floating_ip: {get_resource: address}}
update: {floating_ip: {get_resource: other}}
remove: {service: network, method: put, path: "/floatingips/{address}", body: {floatingip: {port_id: null}}}
