heat_template_version: wallaby

resources:
  secret:
    type: OS::Heat::RandomString

outputs:
  identity:
    value: [{get_param: OS::stack_name}, {get_param: OS::stack_id}, {get_attr: [secret, value]}]
