admin: true
counts: {flavors: [load-balancer, /lbaas/flavors, flavors]}
resources:
  first: {type: OS::Octavia::FlavorProfile, properties: {provider_name: amphora, flavor_data: '{}'}}
  second: {type: OS::Octavia::FlavorProfile, properties: {provider_name: amphora, flavor_data: '{}'}}
  subject:
    type: OS::Octavia::Flavor
    properties: {name: {get_param: "OS::stack_id"}, flavor_profile: {get_resource: first}}
update: {description: two}
replace: {flavor_profile: {get_resource: second}}
drift:
  service: load-balancer
  method: put
  path: "/lbaas/flavors/{subject}"
  body: {flavor: {enabled: false}}
remove: {service: load-balancer, method: delete, path: "/lbaas/flavors/{subject}"}
