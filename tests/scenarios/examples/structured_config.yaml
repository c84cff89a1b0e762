resources:
  subject: {type: OS::Heat::StructuredConfig, properties: {config: {port: 80}}}
replace: {config: {port: 443}}
