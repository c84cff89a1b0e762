heat_template_version: wallaby
description: Much of what is hard to take over.

parameters:
  password: {type: string, hidden: true}
  count: {type: number, default: 3}
  removed: {type: comma_delimited_list, default: []}
  settings: {type: json, default: {}}

resources:
  net:
    type: OS::Neutron::Net
    properties: {name: inner}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.30.0.0/24}
  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: public}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  salt:
    type: OS::Heat::RandomString
  key:
    type: OS::Nova::KeyPair
    properties:
      name: {get_param: OS::stack_name}
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPRnaU63xEajd7GEtuTL21UGF1jGUMlXoeFuXWw0d2b0
  handle:
    type: OS::Heat::WaitConditionHandle
  ready:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, timeout: 600}
  users:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config: {salt: {get_attr: [salt, value]}, settings: {get_param: settings}}
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      config:
        str_replace:
          template: {get_file: boot.sh}
          params:
            PASSWORD: {get_param: password}
            STACK: {get_param: OS::stack_id}
            NOTIFY: {get_attr: [handle, curl_cli]}
  boot:
    type: OS::Heat::MultipartMime
    properties:
      parts: [{config: {get_resource: users}}, {config: {get_resource: script}}]
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      key_name: {get_resource: key}
      networks: [{subnet: {get_resource: subnet}}]
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_resource: boot}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public}
  link:
    type: OS::Neutron::FloatingIPAssociation
    depends_on: interface
    properties:
      floatingip_id: {get_resource: address}
      port_id: {get_attr: [server, addresses, inner, 0, port]}
  deployments:
    type: OS::Heat::SoftwareDeploymentGroup
    properties:
      config: {get_resource: users}
      servers: {only: {get_resource: server}}
      signal_transport: NO_SIGNAL
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      removal_policies: [{resource_list: {get_param: removed}}]
      resource_def: {type: OS::Heat::RandomString}
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 4
      resource: {type: part.yaml}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: pool}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
  chain:
    type: OS::Heat::ResourceChain
    properties: {resources: [Site::Part, OS::Heat::RandomString]}

outputs:
  salt: {value: {get_attr: [salt, value]}}
  key: {value: {get_attr: [key, public_key]}}
  boot: {value: {get_attr: [boot, config]}}
  server: {value: [{get_attr: [server, name]}, {get_attr: [server, first_address]}]}
  ready: {value: [{get_resource: ready}, {get_attr: [ready, data]}]}
  members: {value: {get_attr: [group, refs_map]}}
  removed: {value: {get_attr: [group, removed_rsrc_list]}}
  pool: {value: {get_attr: [pool, outputs, identity]}}
  alarm_url: {value: {get_attr: [grow, alarm_url]}}
  chain: {value: {get_attr: [chain, refs]}}
  status: {value: {get_attr: [deployments, deploy_status_codes]}}
