resources:
  subject: {type: OS::Heat::ResourceChain, properties: {resources: [OS::Neutron::Net]}}
update: {resources: [OS::Neutron::Net, OS::Heat::RandomString]}
replace: {concurrent: true}
