counts: {pools: [load-balancer, /lbaas/pools, pools]}
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}}
  lb: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: {get_resource: subnet}}}
  listener:
    type: OS::Octavia::Listener
    properties: {loadbalancer: {get_resource: lb}, protocol: HTTP, protocol_port: 80}
  subject:
    type: OS::Octavia::Pool
    properties:
      listener: {get_resource: listener}
      protocol: HTTP
      lb_algorithm: ROUND_ROBIN
      session_persistence: {type: APP_COOKIE, cookie_name: cart}
update: {lb_algorithm: SOURCE_IP, session_persistence: {type: HTTP_COOKIE}}
replace: {protocol: PROXY}
drift:
  service: load-balancer
  method: put
  path: "/lbaas/pools/{subject}"
  body: {pool: {session_persistence: {type: SOURCE_IP}}}
remove: {service: load-balancer, method: delete, path: "/lbaas/pools/{subject}"}
