resources:
  subject:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{allocate_network: none}]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_TEMP_URL
update: {deployment_swift_data: {container: polled, object: web}}
replace: {user_data: other}
counts: {container: [object-store, "", null]}
