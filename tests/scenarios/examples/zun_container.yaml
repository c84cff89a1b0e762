counts: {container: [application-container, /containers, containers]}
resources:
  network: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties:
      {network: {get_resource: network}, cidr: 10.7.0.0/24, gateway_ip: 10.7.0.254, allocation_pools: [{start: 10.7.0.10, end: 10.7.0.99}]}
  subject:
    type: OS::Zun::Container
    depends_on: subnet
    properties:
      image: nginx
      command: nginx -g 'daemon off;'
      cpu: 0.5
      memory: 256
      environment: {MODE: test}
      labels: {tier: web}
      restart_policy: on-failure:3
      networks: [{network: {get_resource: network}}]
update: {name: two, memory: 512, networks: [{network: {get_resource: network}, fixed_ip: 10.7.0.1}]}
replace: {workdir: /srv, networks: [{network: {get_resource: network}}]}
drift: {service: application-container, method: patch, path: "/containers/{subject}", body: {memory: 128}}
remove:
  service: application-container
  method: delete
  path: "/containers/{subject}"
  version: "1.36"
  body: {stop: "true"}
