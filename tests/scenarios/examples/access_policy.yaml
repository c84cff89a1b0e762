resources:
  other: {type: OS::Heat::None}
  subject: {type: OS::Heat::AccessPolicy, properties: {AllowedResources: []}}
replace: {AllowedResources: [other]}
