resources:
  subject:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def: {type: OS::Cinder::Volume, properties: {size: 1, name: "disk-%index%"}}
update: {count: 3}
replace: {index_var: "%n%"}
