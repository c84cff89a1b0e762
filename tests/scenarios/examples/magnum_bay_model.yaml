counts: {cluster_template: [container-infrastructure-management, /clustertemplates, clustertemplates]}
resources:
  subject:
    type: OS::Magnum::BayModel
    properties: {coe: kubernetes, image: fedora, external_network: public, docker_volume_size: 3, labels: {boot_volume_size: 1}}
