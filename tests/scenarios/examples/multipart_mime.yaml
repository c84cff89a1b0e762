resources:
  settings: {type: OS::Heat::CloudConfig, properties: {cloud_config: {packages: [git]}}}
  subject: {type: OS::Heat::MultipartMime, properties: {parts: [{config: {get_resource: settings}}]}}
replace: {parts: [{config: {get_resource: settings}}, {config: "#!/bin/sh\ntrue\n"}]}
