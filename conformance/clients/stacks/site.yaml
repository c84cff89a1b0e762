heat_template_version: wallaby
description: A port, a nested template that the environment names, and a resource that fails on demand.
parameters:
  network: {type: string}
  word: {type: string}
  fails: {type: boolean, default: false}
resources:
  port: {type: OS::Neutron::Port, properties: {network: {get_param: network}}}
  part: {type: Site::Word, properties: {word: {get_param: word}}}
  last: {type: OS::Heat::TestResource, depends_on: part, properties: {fail: {get_param: fails}}}
outputs:
  said: {value: {get_attr: [part, said]}}
