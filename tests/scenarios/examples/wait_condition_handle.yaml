resources:
  subject: {type: OS::Heat::WaitConditionHandle}
replace: {signal_transport: CFN_SIGNAL}
calls_back: true
