counts:
  cluster: [database, /clusters, clusters]
  instance: [database, /instances, instances, {include_clustered: "true"}]
resources:
  network: {type: OS::Neutron::Net}
  subject:
    type: OS::Trove::Cluster
    properties:
      datastore_type: mariadb
      datastore_version: "11.4"
      instances:
        - &member {flavor: m1.tiny, volume_size: 1, networks: [{network: {get_resource: network}}]}
        - *member
        - *member
replace: {name: two}
remove: {service: database, method: delete, path: "/clusters/{subject}"}
