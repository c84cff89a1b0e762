counts:
  queue: [message, /queues, queues]
  subscription: [message, /queues/jobs/subscriptions, subscriptions]
resources:
  queue: {type: OS::Zaqar::Queue, properties: {name: jobs}}
  flow:
    type: OS::Mistral::Workflow
    properties: {type: direct, input: {word: null}, tasks: [{name: idle, action: std.noop}]}
  subject:
    type: OS::Zaqar::MistralTrigger
    properties: {queue_name: {get_resource: queue}, workflow_id: {get_resource: flow}, input: {word: one}}
update: {input: {word: two}, params: {env: {colour: blue}}}
drift: {service: message, method: patch, path: "/queues/jobs/subscriptions/{subject}", body: {ttl: 900}}
remove: {service: message, method: delete, path: "/queues/jobs/subscriptions/{subject}"}
