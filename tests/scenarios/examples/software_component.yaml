resources:
  subject: {type: OS::Heat::SoftwareComponent, properties: {configs: [{tool: script, config: one}]}}
replace: {configs: [{tool: script, config: two, actions: [DELETE]}]}
