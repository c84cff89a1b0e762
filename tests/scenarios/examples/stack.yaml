resources:
  subject: {type: OS::Heat::Stack, properties: {template: {get_file: inner.yaml}, parameters: {name: one}}}
update: {parameters: {name: two}}
files:
  inner.yaml:
    heat_template_version: wallaby
    parameters: {name: {type: string}}
    resources: {net: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}}
