admin: true
counts: {volume_type: [volume, /types, volume_types, {is_public: None}]}
resources:
  subject:
    type: OS::Cinder::VolumeType
    properties: {name: {get_param: "OS::stack_id"}, description: one, is_public: false, projects: [alt], metadata: {a: 1, "b c": x}}
update:
  name: {list_join: ["-", [{get_param: "OS::stack_id"}, two]]}
  description: null
  is_public: true
  projects: []
  metadata: {a: 2}
drift: {service: volume, method: delete, path: "/types/{subject}/extra_specs/a"}
remove: {service: volume, method: delete, path: "/types/{subject}"}
