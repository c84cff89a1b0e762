resources:
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}
  subject: {type: AWS::EC2::EIP, properties: {InstanceId: {get_resource: server}}}
replace: {Domain: vpc}
drift: {service: network, method: put, path: "/floatingips/{subject}", body: {floatingip: {port_id: null}}}
remove: {service: network, method: delete, path: "/floatingips/{subject}"}
