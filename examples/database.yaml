heat_template_version: wallaby

description: >
  A host for a database, with a generated password and a volume that outlives the server.
  In production, the volume outlives the stack too.

parameters:
  stage:
    type: string
    default: test
    constraints:
      - allowed_values: [test, production]
  size:
    type: number
    description: The volume's size in GiB. It can grow in place.
    default: 1
  image: {type: string, default: cirros}
  flavor: {type: string, default: m1.tiny}

conditions:
  production: {equals: [{get_param: stage}, production]}

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.168.20.0/24

  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 5432, port_range_max: 5432, remote_ip_prefix: 192.168.20.0/24}

  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: network}
      security_groups: [{get_resource: firewall}]

  password:
    type: OS::Heat::RandomString
    properties:
      length: 24

  setup:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        write_files:
          - path: /etc/database-password
            permissions: "0600"
            content: {get_attr: [password, value]}

  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - port: {get_resource: port}
      user_data_format: RAW
      user_data: {get_resource: setup}

  data:
    type: OS::Cinder::Volume
    deletion_policy: {if: [production, Retain, Delete]}
    properties:
      size: {get_param: size}

  attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: data}

outputs:
  address:
    value: {get_attr: [port, fixed_ips, 0, ip_address]}
  password:
    value: {get_attr: [password, value]}
