resources:
  net: {type: OS::Neutron::Net}
  subject:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: net}
      cidr: 10.1.0.0/24
      dns_nameservers: [10.9.0.1, 10.9.0.2]
      host_routes: [{destination: 10.8.0.0/16, nexthop: 10.1.0.9}]
update:
  gateway_ip: 10.1.0.254
  dns_nameservers: [10.9.0.2, 10.9.0.1]
  host_routes: [{destination: 10.7.0.0/16, nexthop: 10.1.0.9}]
replace: {cidr: 10.1.0.0/23}
drift: {service: network, method: put, path: "/subnets/{subject}", body: {subnet: {host_routes: [], enable_dhcp: false}}}
remove: {service: network, method: delete, path: "/subnets/{subject}"}
