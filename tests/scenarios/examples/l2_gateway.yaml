resources:
  subject:
    type: OS::Neutron::L2Gateway
    properties: {name: scenario, devices: [{device_name: one, interfaces: [{name: eth0, segmentation_id: [10]}]}]}
update: {name: scenario-two, devices: [{device_name: one, interfaces: [{name: eth1, segmentation_id: [11, 12]}]}]}
replace: {devices: [{device_name: two, interfaces: [{name: eth0}]}]}
drift: {service: network, method: put, path: "/l2-gateways/{subject}", body: {l2_gateway: {name: scenario-other}}}
remove: {service: network, method: delete, path: "/l2-gateways/{subject}"}
admin: true
counts: {l2_gateway: [network, /l2-gateways, l2_gateways]}
