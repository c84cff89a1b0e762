resources:
  disk: {type: OS::Cinder::Volume, properties: {size: 1}}
  subject:
    type: AWS::EC2::Instance
    properties:
      ImageId: cirros
      InstanceType: m1.tiny
      SubnetId: private-subnet
      Tags: [{Key: role, Value: web}]
      Volumes: [{VolumeId: {get_resource: disk}, Device: /dev/vdb}]
update: {Tags: [{Key: role, Value: db}]}
replace: {UserData: "#!/bin/sh\necho new\n"}
drift: {service: compute, method: post, path: "/servers/{subject}/metadata", body: {metadata: {role: other}}}
