stacks:
  network:
    template: network.yaml
  app:
    template: app.yaml
    parameters: {size: 1}
    inputs:
      subnet: {output: [network, subnet_id]}
      password: {env: DB_PASSWORD}
    protect: [data]
