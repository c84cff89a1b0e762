resources:
  network: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: network}, cidr: 10.7.0.0/24}}
  balancer: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: {get_resource: subnet}}}
  pool:
    type: OS::Octavia::Pool
    properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}
  subject:
    type: OS::Aodh::LBMemberHealthAlarm
    properties:
      pool: {get_resource: pool}
      stack: web
      autoscaling_group_id: one
      alarm_actions: ["trust+heat://"]
update: {autoscaling_group_id: two}
replace: {stack: other}
counts: {alarm: [alarm, /alarms, null]}
