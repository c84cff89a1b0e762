counts: {pools: [load-balancer, /lbaas/pools, pools]}
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}}
  lb: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: {get_resource: subnet}}}
  pool:
    type: OS::Octavia::Pool
    properties: {loadbalancer: {get_resource: lb}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}
  subject:
    type: OS::Octavia::PoolMember
    properties: {pool: {get_resource: pool}, address: 10.7.0.20, protocol_port: 80, tags: [blue]}
update: {weight: 0, tags: []}
replace: {subnet: {get_resource: subnet}}
drift:
  service: load-balancer
  method: put
  path: "/lbaas/pools/{pool}/members/{subject}"
  body: {member: {tags: [green]}}
remove: {service: load-balancer, method: delete, path: "/lbaas/pools/{pool}/members/{subject}"}
