counts: {l7policies: [load-balancer, /lbaas/l7policies, l7policies]}
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.7.0.0/24}}
  lb: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: {get_resource: subnet}}}
  listener:
    type: OS::Octavia::Listener
    properties: {loadbalancer: {get_resource: lb}, protocol: HTTP, protocol_port: 80}
  policy: {type: OS::Octavia::L7Policy, properties: {listener: {get_resource: listener}, action: REJECT}}
  subject:
    type: OS::Octavia::L7Rule
    properties: {l7policy: {get_resource: policy}, type: HEADER, compare_type: EQUAL_TO, key: X-Tier, value: gold}
update: {type: PATH, value: /admin}
drift:
  service: load-balancer
  method: put
  path: "/lbaas/l7policies/{policy}/rules/{subject}"
  body: {rule: {invert: true}}
remove: {service: load-balancer, method: delete, path: "/lbaas/l7policies/{policy}/rules/{subject}"}
