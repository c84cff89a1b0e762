admin: true
counts: {aggregate: [compute, /os-aggregates, aggregates]}
resources:
  subject:
    type: OS::Nova::HostAggregate
    # Names are unique in the whole cloud.
    properties: {name: {get_param: "OS::stack_id"}, metadata: {ssd: true, rack: 2}}
update: {name: {list_join: ["-", [{get_param: "OS::stack_id"}, two]]}, hosts: [cmp1, cmp2], metadata: {ssd: "no", row: a}}
drift: {service: compute, method: post, path: "/os-aggregates/{subject}/action", body: {set_metadata: {metadata: {ssd: null, rack: "3"}}}}
remove: {service: compute, method: delete, path: "/os-aggregates/{subject}"}
