admin: true
counts: {qos_specs: [volume, /qos-specs, qos_specs]}
resources:
  subject: {type: OS::Cinder::QoSSpecs, properties: {name: scenario-qos, specs: {consumer: both, read_iops_sec: 100, write_iops_sec: 50}}}
update: {specs: {read_iops_sec: 200}}
replace: {name: scenario-qos-two}
drift: {service: volume, method: put, path: "/qos-specs/{subject}", body: {qos_specs: {consumer: front-end}}}
remove: {service: volume, method: delete, path: "/qos-specs/{subject}"}
