resources:
  subject: {type: OS::Heat::DeployedServer}
update: {software_config_transport: POLL_SERVER_HEAT}
calls_back: true
