counts: {instance: [database, /instances, instances]}
resources:
  subject:
    type: OS::Trove::Instance
    properties:
      name: one
      flavor: m1.tiny
      size: 1
      datastore_type: mariadb
      databases: [{name: shop}]
      users: [{name: web, password: swordfish, databases: [shop]}]
update:
  size: 2
  flavor: m1.small
  databases: [{name: blog}]
  users: [{name: web, password: tuna, host: "10.0.0.%", databases: [blog]}]
replace: {availability_zone: nova}
drift: {service: database, method: delete, path: "/instances/{subject}/databases/shop"}
remove: {service: database, method: delete, path: "/instances/{subject}"}
