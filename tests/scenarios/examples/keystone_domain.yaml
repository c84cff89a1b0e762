admin: true
counts: {domain: [identity, /domains, domains, {name__startswith: scenario-}]}
resources:
  subject:
    type: OS::Keystone::Domain
    properties: {name: {list_join: ["-", [scenario, {get_param: "OS::stack_id"}]]}, description: one}
update: {name: {list_join: ["-", [scenario, {get_param: "OS::stack_id"}, two]]}, description: null}
drift: {service: identity, method: patch, path: "/domains/{subject}", body: {domain: {enabled: false}}}
