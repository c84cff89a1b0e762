# It can be updated only once it has a connection, as in tests/resources/neutron/test_vpn.py.
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.8.0.0/24}}
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
  interface: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
  subject:
    type: OS::Neutron::VPNService
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}, description: one}
remove: {service: network, method: delete, path: "/vpn/vpnservices/{subject}"}
counts: {vpnservice: [network, /vpn/vpnservices, vpnservices]}
