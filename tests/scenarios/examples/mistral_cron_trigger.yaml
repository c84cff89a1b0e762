counts:
  workflow: [workflow, /workflows, workflows, {scope: private}]
  cron_trigger: [workflow, /cron_triggers, cron_triggers]
resources:
  flow:
    type: OS::Mistral::Workflow
    properties: {type: direct, input: {word: null}, tasks: [{name: idle, action: std.noop}]}
  subject:
    type: OS::Mistral::CronTrigger
    properties:
      pattern: 0 3 * * *
      first_time: 2099-01-01 03:00
      workflow: {name: {get_resource: flow}, input: {word: hello}}
replace: {pattern: 0 4 * * *, count: 3}
remove: {service: workflow, method: delete, path: "/cron_triggers/{subject}"}
