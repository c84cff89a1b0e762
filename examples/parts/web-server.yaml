heat_template_version: wallaby

description: One server of web.yaml, with its port, volume and floating address.

parameters:
  name: {type: string}
  image: {type: string}
  flavor: {type: string}
  network: {type: string}
  firewall: {type: string}
  public_network: {type: string}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      security_groups: [{get_param: firewall}]

  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - port: {get_resource: port}
      user_data_format: RAW
      user_data: |
        #!/bin/sh
        while true; do
          printf 'HTTP/1.0 200 OK\r\n\r\n%s\n' "$(hostname)" | nc -l -p 80
        done &

  volume:
    type: OS::Cinder::Volume
    properties:
      size: 1

  attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: volume}

  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: public_network}
      port_id: {get_resource: port}

outputs:
  url:
    value:
      str_replace:
        template: http://ADDRESS/
        params:
          ADDRESS: {get_attr: [address, floating_ip_address]}
