counts: {loadbalancers: [load-balancer, /lbaas/loadbalancers, loadbalancers]}
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}}
  subject:
    type: OS::Octavia::LoadBalancer
    properties: {vip_subnet: {get_resource: subnet}, vip_address: 10.7.0.9, description: one}
update: {name: two, description: ""}
replace: {provider: amphora}
drift:
  service: load-balancer
  method: put
  path: "/lbaas/loadbalancers/{subject}"
  body: {loadbalancer: {admin_state_up: false}}
remove: {service: load-balancer, method: delete, path: "/lbaas/loadbalancers/{subject}"}
