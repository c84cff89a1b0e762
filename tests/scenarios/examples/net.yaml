resources:
  subject:
    type: OS::Neutron::Net
    properties: {name: one, tags: [red, blue], value_specs: {mtu: 1400}}
update: {name: two, tags: [blue, a/b], admin_state_up: false, value_specs: {mtu: 1300}}
replace: {tenant_id: {get_param: "OS::project_id"}}
drift: {service: network, method: put, path: "/networks/{subject}", body: {network: {name: other, mtu: 1350}}}
remove: {service: network, method: delete, path: "/networks/{subject}"}
