resources:
  subject:
    type: OS::Neutron::FlowClassifier
    properties: {description: one, protocol: tcp, destination_port_range_min: 80, destination_port_range_max: 90}
update: {description: two}
replace: {destination_port_range_min: 85, source_ip_prefix: 10.8.0.0/24}
drift: {service: network, method: put, path: "/sfc/flow_classifiers/{subject}", body: {flow_classifier: {description: other}}}
remove: {service: network, method: delete, path: "/sfc/flow_classifiers/{subject}"}
counts: {flow_classifier: [network, /sfc/flow_classifiers, flow_classifiers]}
