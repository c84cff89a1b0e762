resources:
  subject: {type: OS::Neutron::IKEPolicy, properties: {description: one, auth_algorithm: sha256, lifetime: {value: 600}}}
update: {name: renamed, ike_version: v2, encryption_algorithm: aes-256-ctr, lifetime: null}
drift: {service: network, method: put, path: "/vpn/ikepolicies/{subject}", body: {ikepolicy: {pfs: group14}}}
remove: {service: network, method: delete, path: "/vpn/ikepolicies/{subject}"}
counts: {ikepolicy: [network, /vpn/ikepolicies, ikepolicies]}
