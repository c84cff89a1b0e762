admin: true
counts: {volume_type: [volume, /types, volume_types, {name: scenario-encrypted}]}
resources:
  first: {type: OS::Cinder::VolumeType, properties: {name: scenario-encrypted}}
  second: {type: OS::Cinder::VolumeType, properties: {name: {list_join: ["-", [{get_param: "OS::stack_id"}, two]]}}}
  subject:
    type: OS::Cinder::EncryptedVolumeType
    properties: {volume_type: {get_resource: first}, provider: luks, key_size: 256}
update: {cipher: aes-xts-plain64, key_size: null}
replace: {volume_type: {get_resource: second}}
drift: {service: volume, method: put, path: "/types/{first}/encryption/provider", body: {encryption: {key_size: 128}}}
remove: {service: volume, method: delete, path: "/types/{first}/encryption/provider"}
