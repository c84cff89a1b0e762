admin: true
counts: {flavor: [compute, /flavors, flavors, {is_public: None, minRam: 7654321}]}
resources:
  subject:
    type: OS::Nova::Flavor
    properties: {name: {get_param: "OS::stack_id"}, ram: 7654321, vcpus: 1, is_public: false, extra_specs: {a: 1, "b c": x}}
update: {tenants: [alt], extra_specs: {a: 2, d: y}}
replace: {vcpus: 2, rxtx_factor: 1.5, flavorid: {get_param: "OS::stack_id"}}
drift: {service: compute, method: delete, path: "/flavors/{subject}/os-extra_specs/a"}
remove: {service: compute, method: delete, path: "/flavors/{subject}"}
