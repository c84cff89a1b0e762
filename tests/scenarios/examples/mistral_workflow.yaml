counts: {workflow: [workflow, /workflows, workflows, {scope: private}]}
resources:
  subject:
    type: OS::Mistral::Workflow
    properties:
      type: direct
      description: one
      input: {word: hello}
      output: {said: <% $.said %>}
      task_defaults: {timeout: 60}
      tasks:
        - {name: say, action: std.echo, input: {output: <% $.word %>}, publish: {said: <% task().result %>}, on_success: [end]}
        - {name: end, action: std.noop, join: all, policies: {retry: {count: 1, delay: 1}}}
update: {description: two, tags: [scenario]}
replace: {name: renamed}
remove: {service: workflow, method: delete, path: "/workflows/{subject}"}
