resources:
  config: {type: OS::Heat::StructuredConfig, properties: {config: {port: {get_input: port}}}}
  subject:
    type: OS::Heat::StructuredDeployments
    properties: {config: {get_resource: config}, servers: {a: one}, signal_transport: NO_SIGNAL}
