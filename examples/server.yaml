heat_template_version: wallaby

description: One server on an existing network, with a new key pair.

parameters:
  image: {type: string, default: cirros}
  flavor: {type: string, default: m1.tiny}
  network: {type: string, default: private}

resources:
  key:
    type: OS::Nova::KeyPair
    properties:
      name: {get_param: OS::stack_name}
      save_private_key: true

  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      key_name: {get_resource: key}
      networks:
        - network: {get_param: network}
      user_data_format: RAW

outputs:
  addresses:
    description: The server's addresses, by network.
    value: {get_attr: [server, networks]}
  private_key:
    description: Logs in to the server.
    value: {get_attr: [key, private_key]}
