resources:
  config: {type: OS::Heat::StructuredConfig, properties: {config: {port: {get_input: port}}}}
  subject:
    type: OS::Heat::StructuredDeployment
    properties: {config: {get_resource: config}, server: one, signal_transport: NO_SIGNAL}
update: {input_values: {port: 80}}
replace: {server: two}
