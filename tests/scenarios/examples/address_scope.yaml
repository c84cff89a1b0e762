resources:
  subject: {type: OS::Neutron::AddressScope, properties: {name: one}}
update: {name: two}
replace: {ip_version: 6}
drift: {service: network, method: put, path: "/address-scopes/{subject}", body: {address_scope: {name: other}}}
remove: {service: network, method: delete, path: "/address-scopes/{subject}"}
counts: {address_scope: [network, /address-scopes, address_scopes]}
