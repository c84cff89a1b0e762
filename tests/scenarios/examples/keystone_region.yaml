admin: true
counts: {region: [identity, /regions, regions, {parent_region_id: RegionOne}]}
resources:
  subject: {type: OS::Keystone::Region, properties: {parent_region: RegionOne, description: one}}
update: {description: two, enabled: false}
replace: {id: {list_join: [" ", [scenario, {get_param: "OS::stack_id"}]]}}
drift: {service: identity, method: patch, path: "/regions/{subject}", body: {region: {description: other}}}
remove: {service: identity, method: delete, path: "/regions/{subject}"}
