admin: true
counts:
  first: [volume, /types, volume_types, {is_public: None, name: scenario-type}]
  second: [volume, /types, volume_types, {name: scenario-type-two}]
resources:
  subject:
    type: OS::Cinder::VolumeType
    properties: {name: scenario-type, description: one, is_public: false, projects: [alt], metadata: {a: 1, "b:c": x}}
update:
  name: scenario-type-two
  description: null
  is_public: true
  projects: []
  metadata: {a: 2}
drift: {service: volume, method: delete, path: "/types/{subject}/extra_specs/a"}
remove: {service: volume, method: delete, path: "/types/{subject}"}
