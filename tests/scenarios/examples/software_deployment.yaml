resources:
  config: {type: OS::Heat::SoftwareConfig, properties: {config: echo}}
  subject:
    type: OS::Heat::SoftwareDeployment
    properties: {config: {get_resource: config}, server: one, signal_transport: NO_SIGNAL}
update: {input_values: {port: 80}}
replace: {server: two}
