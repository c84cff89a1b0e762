counts:
  cluster: [container-infrastructure-management, /clusters, clusters]
  cluster_template: [container-infrastructure-management, /clustertemplates, clustertemplates]
resources:
  settings:
    type: OS::Magnum::ClusterTemplate
    properties:
      coe: kubernetes
      image: fedora
      flavor: m1.small
      master_flavor: m1.small
      external_network: public
      docker_storage_driver: overlay
  subject:
    type: OS::Magnum::Cluster
    properties: {cluster_template: {get_resource: settings}, create_timeout: 30}
update: {node_count: 2}
replace: {name: two, master_count: 3}
drift:
  service: container-infrastructure-management
  method: post
  path: "/clusters/{subject}/actions/resize"
  version: "1.9"
  body: {node_count: 3}
remove: {service: container-infrastructure-management, method: delete, path: "/clusters/{subject}"}
