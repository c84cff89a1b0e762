counts: {l7policies: [load-balancer, /lbaas/l7policies, l7policies]}
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}}
  lb: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: {get_resource: subnet}}}
  listener:
    type: OS::Octavia::Listener
    properties: {loadbalancer: {get_resource: lb}, protocol: HTTP, protocol_port: 80}
  subject:
    type: OS::Octavia::L7Policy
    properties: {listener: {get_resource: listener}, action: REDIRECT_TO_URL, redirect_url: "https://example.org/", position: 3}
update: {redirect_url: "https://example.org/two", description: moved}
drift:
  service: load-balancer
  method: put
  path: "/lbaas/l7policies/{subject}"
  body: {l7policy: {action: REJECT}}
remove: {service: load-balancer, method: delete, path: "/lbaas/l7policies/{subject}"}
