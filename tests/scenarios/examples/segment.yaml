resources:
  net: {type: OS::Neutron::Net}
  subject:
    type: OS::Neutron::Segment
    properties: {name: scenario-rack, network: {get_resource: net}, network_type: vlan, physical_network: physnet1, segmentation_id: 302}
update: {description: The first rack}
replace: {segmentation_id: 303}
remove: {service: network, method: delete, path: "/segments/{subject}"}
admin: true
counts: {segment: [network, /segments, segments, {name: scenario-rack}]}
