admin: true
counts: {availabilityzones: [load-balancer, /lbaas/availabilityzones, availability_zones]}
resources:
  first: {type: OS::Octavia::AvailabilityZoneProfile, properties: {provider_name: amphora, availability_zone_data: '{}'}}
  second: {type: OS::Octavia::AvailabilityZoneProfile, properties: {provider_name: amphora, availability_zone_data: '{}'}}
  subject:
    type: OS::Octavia::AvailabilityZone
    properties: {name: {get_param: "OS::stack_id"}, availability_zone_profile: {get_resource: first}}
update: {description: two}
replace: {availability_zone_profile: {get_resource: second}}
drift:
  service: load-balancer
  method: put
  path: "/lbaas/availabilityzones/{subject}"
  body: {availability_zone: {enabled: false}}
remove: {service: load-balancer, method: delete, path: "/lbaas/availabilityzones/{subject}"}
