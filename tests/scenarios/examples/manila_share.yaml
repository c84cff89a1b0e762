counts: {share: [shared-file-system, /shares, shares]}
resources:
  subject:
    type: OS::Manila::Share
    properties:
      share_protocol: NFS
      size: 1
      share_type: default
      description: one
      metadata: {a: "1", b: x}
      access_rules:
        - {access_type: ip, access_to: 192.0.2.0/24}
        - {access_type: ip, access_to: 198.51.100.1, access_level: ro}
update:
  name: files
  description: null
  metadata: {a: 2}
  access_rules: [{access_type: ip, access_to: 198.51.100.1, access_level: rw}]
replace: {share_protocol: CIFS, access_rules: [{access_type: user, access_to: alice}]}
drift: {service: shared-file-system, method: delete, path: "/shares/{subject}/metadata/a"}
remove: {service: shared-file-system, method: delete, path: "/shares/{subject}"}
