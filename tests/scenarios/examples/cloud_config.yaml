resources:
  subject: {type: OS::Heat::CloudConfig, properties: {cloud_config: {packages: [git]}}}
replace: {cloud_config: {packages: [git, curl]}}
