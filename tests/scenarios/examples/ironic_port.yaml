admin: true
counts: {port: [baremetal, /ports, ports]}
resources:
  subject:
    type: OS::Ironic::Port
    properties:
      node: node1
      address: "52:54:00:AA:00:01"
      portgroup: bond1
      pxe_enabled: false
      local_link_connection: {switch_id: "52:54:00:00:00:ff", port_id: eth1}
      extra: {rack: a}
update:
  address: "52:54:00:aa:00:02"
  portgroup: null
  pxe_enabled: null
  physical_network: physnet1
  local_link_connection: {switch_id: "52:54:00:00:00:ff", port_id: eth2, hostname: card}
  is_smartnic: true
replace: {node: node2}
drift:
  service: baremetal
  method: patch
  path: "/ports/{subject}"
  body: [{op: replace, path: /extra/rack, value: b}]
remove: {service: baremetal, method: delete, path: "/ports/{subject}"}
