resources:
  server: {type: OS::Heat::DeployedServer, properties: {software_config_transport: POLL_TEMP_URL}}
  subject:
    type: OS::Heat::SoftwareDeployment
    properties: {server: {get_resource: server}, signal_transport: NO_SIGNAL, actions: [CREATE, UPDATE, DELETE]}
update: {input_values: {port: 80}}
counts: {container: [object-store, "", null]}
