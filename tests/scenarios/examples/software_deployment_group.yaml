resources:
  config: {type: OS::Heat::SoftwareConfig, properties: {config: echo}}
  subject:
    type: OS::Heat::SoftwareDeploymentGroup
    properties: {config: {get_resource: config}, servers: {a: one}, signal_transport: NO_SIGNAL}
update: {servers: {a: one, b: two}}
