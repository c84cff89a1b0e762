resources:
  net: {type: OS::Neutron::Net}
  gateway:
    type: OS::Neutron::L2Gateway
    properties: {name: scenario, devices: [{device_name: one, interfaces: [{name: eth0}]}]}
  subject:
    type: OS::Neutron::L2GatewayConnection
    properties: {l2_gateway_id: {get_resource: gateway}, network_id: {get_resource: net}, segmentation_id: "10"}
replace: {segmentation_id: "11"}
remove: {service: network, method: delete, path: "/l2-gateway-connections/{subject}"}
admin: true
counts: {connection: [network, /l2-gateway-connections, l2_gateway_connections]}
