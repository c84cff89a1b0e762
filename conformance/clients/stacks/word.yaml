heat_template_version: wallaby
description: Repeats a word.
parameters:
  word: {type: string, default: one}
resources:
  salt: {type: OS::Heat::RandomString}
  copy: {type: OS::Heat::Value, properties: {value: {get_param: word}}}
outputs:
  said: {description: The word, value: {get_attr: [copy, value]}}
