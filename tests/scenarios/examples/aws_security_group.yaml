resources:
  subject:
    type: AWS::EC2::SecurityGroup
    properties:
      GroupDescription: Web
      SecurityGroupIngress:
        - {IpProtocol: icmp, FromPort: -1, ToPort: -1, CidrIp: 0.0.0.0/0}
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22, SourceSecurityGroupName: default}
update: {SecurityGroupEgress: [{IpProtocol: "-1", CidrIp: 10.0.0.0/8}]}
replace: {GroupDescription: Shop}
drift:
  service: network
  method: post
  path: /security-group-rules
  body: {security_group_rule: {security_group_id: "{subject}", direction: ingress, ethertype: IPv6}}
remove: {service: network, method: delete, path: "/security-groups/{subject}"}
