admin: true
counts: {qos_specs: [volume, /qos-specs, qos_specs]}
resources:
  first: {type: OS::Cinder::VolumeType, properties: {name: {get_param: "OS::stack_id"}}}
  second: {type: OS::Cinder::VolumeType, properties: {name: {list_join: ["-", [{get_param: "OS::stack_id"}, two]]}}}
  slow: {type: OS::Cinder::QoSSpecs, properties: {name: scenario-slow, specs: {read_iops_sec: 100}}}
  fast: {type: OS::Cinder::QoSSpecs, properties: {specs: {read_iops_sec: 900}}}
  subject:
    type: OS::Cinder::QoSAssociation
    properties: {qos_specs: {get_resource: slow}, volume_types: [{get_resource: first}]}
update: {volume_types: [{get_resource: second}]}
replace: {qos_specs: {get_resource: fast}}
drift: {service: volume, method: get, path: "/qos-specs/{slow}/disassociate", body: {vol_type_id: "{first}"}}
