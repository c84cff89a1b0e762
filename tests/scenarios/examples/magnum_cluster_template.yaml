counts: {cluster_template: [container-infrastructure-management, /clustertemplates, clustertemplates]}
resources:
  subject:
    type: OS::Magnum::ClusterTemplate
    properties:
      name: one
      coe: kubernetes
      image: fedora
      flavor: m1.small
      master_flavor: m1.small
      external_network: public
      docker_volume_size: 3
      dns_nameserver: 192.0.2.53
      volume_driver: cinder
      master_lb_enabled: false
      labels: {kube_tag: v1.30.0, max_node_count: 4}
update: {public: true}
replace: {docker_storage_driver: overlay}
drift:
  service: container-infrastructure-management
  method: patch
  path: "/clustertemplates/{subject}"
  body: [{op: replace, path: /public, value: true}]
remove: {service: container-infrastructure-management, method: delete, path: "/clustertemplates/{subject}"}
