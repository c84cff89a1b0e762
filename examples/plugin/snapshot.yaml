heat_template_version: wallaby
description: A volume and a snapshot of it. It needs the package in this folder.

parameters:
  label:
    type: string
    default: before-upgrade

resources:
  volume:
    type: OS::Cinder::Volume
    properties:
      size: 2
  snapshot:
    type: Example::Cinder::Snapshot
    properties:
      volume: {get_resource: volume}
      name: {get_param: label}

outputs:
  size:
    value: {get_attr: [snapshot, size]}
