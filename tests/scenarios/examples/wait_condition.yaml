resources:
  handle: {type: OS::Heat::WaitConditionHandle, properties: {signal_transport: NO_SIGNAL}}
  subject: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 5}}
update: {count: 2}
replace: {timeout: 6}
