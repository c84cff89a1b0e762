resource_registry:
  Site::Word: word.yaml
