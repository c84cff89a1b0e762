counts: {security_service: [shared-file-system, /security-services, security_services]}
resources:
  subject:
    type: OS::Manila::SecurityService
    properties: {type: ldap, server: 192.0.2.1, user: joiner, password: first-password, description: one}
update: {name: directory, server: null, domain: example.org, password: second-password}
replace: {type: kerberos}
drift:
  service: shared-file-system
  method: put
  path: "/security-services/{subject}"
  body: {security_service: {user: other}}
remove: {service: shared-file-system, method: delete, path: "/security-services/{subject}"}
