resources:
  config: {type: OS::Heat::StructuredConfig, properties: {config: {port: {get_input: port}}}}
  subject:
    type: OS::Heat::StructuredDeploymentGroup
    properties: {config: {get_resource: config}, servers: {a: one}, signal_transport: NO_SIGNAL}
update: {servers: {a: one, b: two}}
