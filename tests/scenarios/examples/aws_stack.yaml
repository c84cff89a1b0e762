resources:
  subject: {type: AWS::CloudFormation::Stack, properties: {TemplateURL: inner.json, Parameters: {name: one}}}
update: {Parameters: {name: two}}
files:
  inner.json:
    heat_template_version: wallaby
    parameters: {name: {type: string}}
    resources: {net: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}}
