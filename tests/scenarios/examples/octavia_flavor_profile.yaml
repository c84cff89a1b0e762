admin: true
counts: {flavorprofiles: [load-balancer, /lbaas/flavorprofiles, flavorprofiles]}
resources:
  subject:
    type: OS::Octavia::FlavorProfile
    properties: {name: one, provider_name: amphora, flavor_data: '{}'}
update: {flavor_data: '{"loadbalancer_topology": "SINGLE"}'}
drift:
  service: load-balancer
  method: put
  path: "/lbaas/flavorprofiles/{subject}"
  body: {flavorprofile: {name: other}}
remove: {service: load-balancer, method: delete, path: "/lbaas/flavorprofiles/{subject}"}
