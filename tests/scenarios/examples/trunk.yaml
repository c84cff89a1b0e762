resources:
  net: {type: OS::Neutron::Net}
  parent: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, no_fixed_ips: true}}
  child: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, no_fixed_ips: true}}
  subject:
    type: OS::Neutron::Trunk
    properties: {port: {get_resource: parent}, sub_ports: [{port: {get_resource: child}, segmentation_type: vlan, segmentation_id: 10}]}
update: {sub_ports: [{port: {get_resource: child}, segmentation_type: vlan, segmentation_id: 20}], admin_state_up: false}
drift: {service: network, method: put, path: "/trunks/{subject}/remove_subports", body: {sub_ports: [{port_id: "{child}"}]}}
remove: {service: network, method: delete, path: "/trunks/{subject}"}
counts: {trunk: [network, /trunks, trunks]}
