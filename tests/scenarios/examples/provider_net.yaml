resources:
  subject:
    type: OS::Neutron::ProviderNet
    properties: {name: scenario-wire, network_type: vlan, physical_network: physnet1, segmentation_id: 301, shared: false}
update: {dns_domain: wire.test., tags: [edge]}
replace: {tenant_id: 5e7a0000000000000000000000000001}
drift: {service: network, method: put, path: "/networks/{subject}", body: {network: {admin_state_up: false}}}
remove: {service: network, method: delete, path: "/networks/{subject}"}
admin: true
counts: {network: [network, /networks, networks, {name: scenario-wire}]}
