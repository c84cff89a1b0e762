counts: {listeners: [load-balancer, /lbaas/listeners, listeners]}
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}}
  lb: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: {get_resource: subnet}}}
  subject:
    type: OS::Octavia::Listener
    properties: {loadbalancer: {get_resource: lb}, protocol: HTTP, protocol_port: 80, allowed_cidrs: [10.0.0.0/8]}
update: {connection_limit: 50, allowed_cidrs: []}
replace: {protocol: TCP}
drift:
  service: load-balancer
  method: put
  path: "/lbaas/listeners/{subject}"
  body: {listener: {allowed_cidrs: []}}
remove: {service: load-balancer, method: delete, path: "/lbaas/listeners/{subject}"}
