resources:
  subject:
    type: OS::Neutron::SecurityGroup
    properties:
      description: For the web tier
      rules:
        - {protocol: tcp, port_range_min: 22, port_range_max: 22, remote_ip_prefix: 0.0.0.0/0}
        - {protocol: icmp, ethertype: IPv6}
        - {protocol: udp, port_range_min: 1, port_range_max: 65535, remote_mode: remote_group_id}
update:
  description: For the proxies
  rules:
    - {protocol: tcp, port_range_min: 22, port_range_max: 22, remote_ip_prefix: 0.0.0.0/0}
    - {protocol: 6, direction: egress, remote_ip_prefix: 10.0.0.1/8}
drift:
  service: network
  method: post
  path: /security-group-rules
  body: {security_group_rule: {security_group_id: "{subject}", direction: ingress, protocol: tcp}}
remove: {service: network, method: delete, path: "/security-groups/{subject}"}
