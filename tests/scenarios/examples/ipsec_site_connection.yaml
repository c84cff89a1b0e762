resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.8.0.0/24}}
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
  interface: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
  vpn: {type: OS::Neutron::VPNService, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
  ike: {type: OS::Neutron::IKEPolicy, properties: {auth_algorithm: sha256}}
  ipsec: {type: OS::Neutron::IPsecPolicy, properties: {auth_algorithm: sha256}}
  subject:
    type: OS::Neutron::IPsecSiteConnection
    properties:
      vpnservice_id: {get_resource: vpn}
      ikepolicy_id: {get_resource: ike}
      ipsecpolicy_id: {get_resource: ipsec}
      peer_address: 192.0.2.7
      peer_id: 192.0.2.7
      peer_cidrs: [10.21.0.0/24, 10.20.0.0/24]
      psk: the first shared key
      dpd: {actions: restart}
      description: one
update: {description: two, admin_state_up: false}
replace: {psk: the second shared key}
drift:
  service: network
  method: put
  path: /vpn/ipsec-site-connections/{subject}
  body: {ipsec_site_connection: {description: other}}
remove: {service: network, method: delete, path: "/vpn/ipsec-site-connections/{subject}"}
counts:
  connection: [network, /vpn/ipsec-site-connections, ipsec_site_connections]
  vpnservice: [network, /vpn/vpnservices, vpnservices]
