resources:
  subject: {type: OS::Nova::KeyPair, properties: {name: scenario-key, save_private_key: true}}
replace: {public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g}
remove: {service: compute, method: delete, path: "/os-keypairs/{subject}"}
