resources:
  subject: {type: OS::Neutron::IPsecPolicy, properties: {description: one, auth_algorithm: sha256, lifetime: {value: 600}}}
update: {description: two}
replace: {auth_algorithm: sha512, encapsulation_mode: transport}
drift: {service: network, method: put, path: "/vpn/ipsecpolicies/{subject}", body: {ipsecpolicy: {description: other}}}
remove: {service: network, method: delete, path: "/vpn/ipsecpolicies/{subject}"}
counts: {ipsecpolicy: [network, /vpn/ipsecpolicies, ipsecpolicies]}
