counts: {healthmonitors: [load-balancer, /lbaas/healthmonitors, healthmonitors]}
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}}
  lb: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: {get_resource: subnet}}}
  pool:
    type: OS::Octavia::Pool
    properties: {loadbalancer: {get_resource: lb}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}
  subject:
    type: OS::Octavia::HealthMonitor
    properties: {pool: {get_resource: pool}, type: HTTP, delay: 5, timeout: 3, max_retries: 2, url_path: /up}
update: {delay: 9, url_path: /well}
replace: {type: HTTPS}
drift:
  service: load-balancer
  method: put
  path: "/lbaas/healthmonitors/{subject}"
  body: {healthmonitor: {max_retries: 7}}
remove: {service: load-balancer, method: delete, path: "/lbaas/healthmonitors/{subject}"}
