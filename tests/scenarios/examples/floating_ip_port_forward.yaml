resources:
  port: {type: OS::Neutron::Port, properties: {network: private, fixed_ips: [{ip_address: 10.0.0.9}]}}
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  other: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  subject:
    type: OS::Neutron::FloatingIPPortForward
    properties:
      floating_ip: {get_attr: [address, floating_ip_address]}
      protocol: tcp
      external_port: 2222
      internal_port: {get_resource: port}
      internal_ip_address: 10.0.0.9
      internal_port_number: 22
update: {external_port: 2223}
replace: {floating_ip: {get_resource: other}}
drift: {service: network, method: put, path: "/floatingips/{address}/port_forwardings/{subject}", body: {port_forwarding: {external_port: 80}}}
remove: {service: network, method: delete, path: "/floatingips/{address}/port_forwardings/{subject}"}
