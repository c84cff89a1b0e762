resources:
  subject: {type: OS::Heat::None, properties: {anything: goes}}
