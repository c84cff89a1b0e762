resources:
  subject: {type: OS::Heat::Delay, properties: {min_wait: 0.01}}
update: {actions: [DELETE]}
