resources:
  subject:
    type: OS::Swift::Container
    properties:
      name: files é
      X-Container-Read: ".referrer: *"
      X-Container-Meta: {Colour: red, size_class: 3}
      X-Account-Meta: {Owner: web}
update: {X-Container-Read: null, X-Container-Meta: {Colour: blue}, X-Account-Meta: {Owner: db}, PurgeOnDelete: true}
replace: {name: other}
drift: {service: object-store, method: post, path: "/{subject}", headers: {X-Container-Meta-Colour: green}}
remove: {service: object-store, method: delete, path: "/{subject}"}
counts: {container: [object-store, "", null]}
