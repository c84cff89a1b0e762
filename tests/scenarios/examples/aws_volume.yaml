resources:
  subject:
    type: AWS::EC2::Volume
    properties: {AvailabilityZone: nova, Size: 1, Tags: [{Key: use, Value: logs}]}
remove: {service: volume, method: delete, path: "/volumes/{subject}"}
