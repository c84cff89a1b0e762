resources:
  subject:
    type: OS::Heat::SoftwareConfig
    properties: {group: script, config: "#!/bin/sh\ntrue\n", inputs: [{name: port, type: Number, default: 80}]}
replace: {config: "#!/bin/sh\nfalse\n"}
