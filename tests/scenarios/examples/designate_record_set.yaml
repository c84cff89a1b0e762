counts: {record_set: [dns, /recordsets, recordsets]}
resources:
  zone:
    type: OS::Designate::Zone
    properties: {name: {list_join: [., [{get_param: "OS::stack_id"}, test.]]}, email: dns@example.org}
  subject:
    type: OS::Designate::RecordSet
    properties: {zone: {get_resource: zone}, name: www, type: A, records: [10.0.0.1, 10.0.0.2], ttl: 60}
update: {records: [10.0.0.3], description: two}
replace: {type: CNAME, records: [example.org.]}
drift:
  service: dns
  method: put
  path: "/zones/{zone}/recordsets/{subject}"
  body: {records: [10.0.0.9]}
remove: {service: dns, method: delete, path: "/zones/{zone}/recordsets/{subject}"}
