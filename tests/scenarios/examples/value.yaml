resources:
  subject: {type: OS::Heat::Value, properties: {type: json, value: {a: [1, 2]}}}
update: {value: {a: [3]}}
