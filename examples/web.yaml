heat_template_version: wallaby

description: Web servers on a routed network, each with a data volume and a floating address.

parameters:
  count:
    type: number
    description: How many servers to run.
    default: 2
    constraints:
      - range: {min: 0, max: 200}
  image:
    type: string
    default: cirros
    constraints:
      - custom_constraint: glance.image
  flavor:
    type: string
    default: m1.tiny
    constraints:
      - custom_constraint: nova.flavor
  public_network:
    type: string
    description: The external network that floating addresses come from.
    default: public
    constraints:
      - custom_constraint: neutron.network

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.168.10.0/24

  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info:
        network: {get_param: public_network}

  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: icmp}
        - {protocol: tcp, port_range_min: 80, port_range_max: 80}

  servers:
    type: OS::Heat::ResourceGroup
    depends_on: uplink
    properties:
      count: {get_param: count}
      resource_def:
        type: parts/web-server.yaml
        properties:
          name: web-%index%
          image: {get_param: image}
          flavor: {get_param: flavor}
          network: {get_resource: network}
          firewall: {get_resource: firewall}
          public_network: {get_param: public_network}

outputs:
  urls:
    description: Where each server answers.
    value: {get_attr: [servers, url]}
