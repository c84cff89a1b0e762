admin: true
counts: {share_type: [shared-file-system, /types, share_types, {is_public: all}]}
resources:
  subject:
    type: OS::Manila::ShareType
    properties:
      name: scenario-type
      is_public: false
      driver_handles_share_servers: false
      extra_specs: {a: "1", "b:c": x}
update: {extra_specs: {a: "2", create_share_from_snapshot_support: "true"}}
replace: {snapshot_support: false}
drift: {service: shared-file-system, method: delete, path: "/types/{subject}/extra_specs/a"}
remove: {service: shared-file-system, method: delete, path: "/types/{subject}"}
