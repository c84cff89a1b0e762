heat_template_version: wallaby
description: A database server with a volume for its data.

parameters:
  subnet: {type: string}
  size: {type: number}
  password: {type: string, hidden: true}

resources:
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{subnet: {get_param: subnet}}]
      user_data_format: RAW
      user_data:
        str_replace:
          template: |
            #!/bin/sh
            set-up-database --password PASSWORD
          params: {PASSWORD: {get_param: password}}
  data:
    type: OS::Cinder::Volume
    properties: {size: {get_param: size}}
  mount:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: data}}

outputs:
  address: {value: {get_attr: [server, first_address]}}
