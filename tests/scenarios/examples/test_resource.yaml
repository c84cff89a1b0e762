resources:
  subject: {type: OS::Heat::TestResource, properties: {value: one, action_wait_secs: {update: 0.01}}}
update: {value: two}
replace: {update_replace_value: other}
