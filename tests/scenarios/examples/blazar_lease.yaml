counts: {lease: [reservation, /leases, leases]}
resources:
  subject:
    type: OS::Blazar::Lease
    properties:
      name: scenario
      start_date: "2037-01-01 10:00"
      end_date: "2037-01-02 10:00"
      before_end_date: "2037-01-02 08:00"
      reservations: [{resource_type: "virtual:instance", amount: 1, vcpus: 1, memory_mb: 512, disk_gb: 1}]
      events: [{event_type: reminder, time: "2037-01-01 12:00"}]
replace:
  start_date: "2037-02-01 10:00"
  end_date: "2037-02-02 10:00"
  before_end_date: "2037-02-02 08:00"
  reservations: [{resource_type: "physical:host", min: 1, max: 1}]
  events: []
remove: {service: reservation, method: delete, path: "/leases/{subject}"}
