downloads: true
counts: {image: [image, /images, images, {os_distro: scenario}]}
resources:
  subject:
    type: OS::Glance::WebImage
    properties:
      location: http://127.0.0.1:8206/disk.raw
      disk_format: raw
      container_format: bare
      os_distro: scenario
      os_version: "1"
      tags: [a]
      visibility: shared
      members: [somebody]
      extra_properties: {hw_scsi_model: virtio-scsi, a/b: 1}
update: {os_version: null, tags: [b], visibility: private, members: [], active: false, extra_properties: {a/b: 2}}
replace: {name: two}
drift: {service: image, method: delete, path: "/images/{subject}/members/somebody"}
remove: {service: image, method: delete, path: "/images/{subject}"}
