resources:
  subject: {type: OS::Heat::SwiftSignalHandle}
counts: {container: [object-store, "", null]}
