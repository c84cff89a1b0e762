resource_registry:
  Site::Part: part.yaml
parameters:
  settings: {ports: [80, 443], debug: false}
