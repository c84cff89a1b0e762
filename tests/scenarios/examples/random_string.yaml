resources:
  subject: {type: OS::Heat::RandomString, properties: {length: 12}}
replace: {salt: again}
