counts: {zone: [dns, /zones, zones]}
resources:
  subject:
    type: OS::Designate::Zone
    properties:
      name: {list_join: [., [{get_param: "OS::stack_id"}, test.]]}
      email: dns@example.org
      description: one
update: {ttl: 60, description: ""}
replace: {attributes: {tier: gold}}
drift:
  service: dns
  method: patch
  path: "/zones/{subject}"
  body: {email: other@example.org}
remove: {service: dns, method: delete, path: "/zones/{subject}"}
