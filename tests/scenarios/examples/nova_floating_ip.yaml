resources:
  subject: {type: OS::Nova::FloatingIP, properties: {pool: public}}
remove: {service: network, method: delete, path: "/floatingips/{subject}"}
