counts: {secrets: [key-manager, /secrets, secrets]}
resources:
  subject:
    type: OS::Barbican::Secret
    properties: {name: 100% + more, payload: swordfish}
replace: {payload: /w==, payload_content_type: application/octet-stream, payload_content_encoding: base64}
remove: {service: key-manager, method: delete, path: "/secrets/{subject}"}
