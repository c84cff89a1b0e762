# No message is posted, so the subscriber is never called.
counts:
  queue: [message, /queues, queues]
  subscription: [message, /queues/jobs/subscriptions, subscriptions]
resources:
  queue: {type: OS::Zaqar::Queue, properties: {name: jobs}}
  subject:
    type: OS::Zaqar::Subscription
    properties: {queue_name: {get_resource: queue}, subscriber: "http://hooks.test/one", options: {colour: red}}
update: {subscriber: "http://hooks.test/two", ttl: 3600, options: {colour: blue}}
replace: {subscriber: "trust+http://hooks.test/two"}
drift: {service: message, method: patch, path: "/queues/jobs/subscriptions/{subject}", body: {ttl: 900}}
remove: {service: message, method: delete, path: "/queues/jobs/subscriptions/{subject}"}
