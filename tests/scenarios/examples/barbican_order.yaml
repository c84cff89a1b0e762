counts: {orders: [key-manager, /orders, orders]}
resources:
  subject:
    type: OS::Barbican::Order
    properties: {type: key, algorithm: aes, bit_length: 128, mode: cbc}
replace: {bit_length: 256}
remove: {service: key-manager, method: delete, path: "/orders/{subject}"}
