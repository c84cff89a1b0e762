admin: true
counts: {availabilityzoneprofiles: [load-balancer, /lbaas/availabilityzoneprofiles, availability_zone_profiles]}
resources:
  subject:
    type: OS::Octavia::AvailabilityZoneProfile
    properties: {name: one, provider_name: amphora, availability_zone_data: '{}'}
update: {availability_zone_data: '{"compute_zone": "nova"}'}
drift:
  service: load-balancer
  method: put
  path: "/lbaas/availabilityzoneprofiles/{subject}"
  body: {availability_zone_profile: {name: other}}
remove: {service: load-balancer, method: delete, path: "/lbaas/availabilityzoneprofiles/{subject}"}
