counts: {queue: [message, /queues, queues]}
resources:
  queue: {type: OS::Zaqar::Queue}
  subject:
    type: OS::Zaqar::SignedQueueURL
    properties: {queue: {get_resource: queue}, methods: [GET, POST], ttl: 600}
replace: {paths: [messages, claims]}
