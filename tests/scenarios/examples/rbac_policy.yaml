resources:
  net: {type: OS::Neutron::Net, properties: {name: lent}}
  other: {type: OS::Neutron::Net}
  subject:
    type: OS::Neutron::RBACPolicy
    properties: {object_type: network, object_id: lent, action: access_as_shared, target_tenant: 5e7a0000000000000000000000000001}
update: {target_tenant: 5e7a0000000000000000000000000002}
replace: {object_id: {get_resource: other}}
drift: {service: network, method: put, path: "/rbac-policies/{subject}", body: {rbac_policy: {target_tenant: 5e7a0000000000000000000000000003}}}
remove: {service: network, method: delete, path: "/rbac-policies/{subject}"}
counts: {rbac_policy: [network, /rbac-policies, rbac_policies]}
