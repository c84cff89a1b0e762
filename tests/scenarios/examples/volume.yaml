resources:
  subject: {type: OS::Cinder::Volume, properties: {size: 1, name: one, metadata: {a: "1", b: "2"}}}
update: {size: 2, name: two, description: grown, metadata: {a: "3"}, read_only: true}
replace: {image: cirros}
drift: {service: volume, method: put, path: "/volumes/{subject}", body: {volume: {name: other}}}
remove: {service: volume, method: delete, path: "/volumes/{subject}"}
