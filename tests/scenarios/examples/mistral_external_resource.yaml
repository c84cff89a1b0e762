counts: {workflow: [workflow, /workflows, workflows, {scope: private}]}
resources:
  flow:
    type: OS::Mistral::Workflow
    properties:
      type: direct
      input: {kind: null, size: null}
      output: {resource_id: <% $.kind %>}
      tasks: [{name: idle, action: std.noop}]
  subject:
    type: OS::Mistral::ExternalResource
    properties:
      actions:
        CREATE: {workflow: {get_resource: flow}}
        UPDATE: {workflow: {get_resource: flow}}
        DELETE: {workflow: {get_resource: flow}}
      input: {kind: disk, size: 1}
      replace_on_change_inputs: [kind]
update: {input: {kind: disk, size: 2}}
replace: {input: {kind: tape, size: 2}}
