counts: {queue: [message, /queues, queues]}
resources:
  subject:
    type: OS::Zaqar::Queue
    properties: {metadata: {owner: one, size: 1}}
update: {metadata: {owner: two, a/b: 1, _default_message_ttl: 600}}
replace: {name: renamed}
drift:
  service: message
  method: patch
  path: /queues/{subject}
  headers: {Content-Type: application/openstack-messaging-v2.0-json-patch}
  body: [{op: add, path: /metadata/owner, value: other}]
remove: {service: message, method: delete, path: "/queues/{subject}"}
