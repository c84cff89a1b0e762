resources:
  scope: {type: OS::Neutron::AddressScope}
  subject: {type: OS::Neutron::SubnetPool, properties: {prefixes: [10.8.0.0/16], default_prefixlen: 24}}
update: {prefixes: [10.8.0.0/16, 10.9.0.0/16], address_scope: {get_resource: scope}, tags: [edge]}
drift: {service: network, method: put, path: "/subnetpools/{subject}", body: {subnetpool: {default_prefixlen: 26}}}
remove: {service: network, method: delete, path: "/subnetpools/{subject}"}
counts: {subnetpool: [network, /subnetpools, subnetpools]}
