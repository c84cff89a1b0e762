resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.8.0.0/24}}
  one: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}, depends_on: subnet}
  two: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}, depends_on: subnet}
  subject: {type: OS::Neutron::TaaS::TapService, properties: {description: one, port: {get_resource: one}}}
update: {name: renamed}
replace: {port: {get_resource: two}}
drift: {service: network, method: put, path: "/taas/tap_services/{subject}", body: {tap_service: {description: other}}}
remove: {service: network, method: delete, path: "/taas/tap_services/{subject}"}
counts: {tap_service: [network, /taas/tap_services, tap_services]}
