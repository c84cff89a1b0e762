counts:
  share_network: [shared-file-system, /share-networks, share_networks]
  security_service: [shared-file-system, /security-services, security_services]
resources:
  net: {type: OS::Neutron::Net}
  first: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.8.0.0/24}}
  second: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  ldap: {type: OS::Manila::SecurityService, properties: {type: ldap}}
  other_ldap: {type: OS::Manila::SecurityService, properties: {type: ldap}}
  subject:
    type: OS::Manila::ShareNetwork
    properties:
      description: one
      neutron_subnet: {get_resource: first}
      security_services: [{get_resource: ldap}]
update:
  name: files
  neutron_network: {get_resource: net}
  neutron_subnet: {get_resource: second}
  security_services: [{get_resource: other_ldap}]
drift:
  service: shared-file-system
  method: post
  path: "/share-networks/{subject}/action"
  body: {remove_security_service: {security_service_id: "{ldap}"}}
remove: {service: shared-file-system, method: delete, path: "/share-networks/{subject}"}
