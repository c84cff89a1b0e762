apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hypervisors.kvm.cloud.sap
spec:
  group: kvm.cloud.sap
  scope: Cluster
  names: {kind: Hypervisor, plural: hypervisors, singular: hypervisor, shortNames: [hv]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Zone, type: string, jsonPath: '.metadata.labels.topology\.kubernetes\.io/zone'}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Maintenance, type: string, jsonPath: .spec.maintenance}
        - {name: Evicted, type: boolean, jsonPath: .status.evicted}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].message'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A compute host. It has the name of the host of its nova-compute service.
          type: object
          properties:
            spec:
              type: object
              default: {}
              x-kubernetes-validations:
                - message: maintenanceReason is required when maintenance is manual
                  rule: >-
                    !has(self.maintenance) || self.maintenance != 'manual'
                    || (has(self.maintenanceReason) && self.maintenanceReason != '')
                - message: the spec is frozen by termination, except for switching maintenance to ha
                  rule: >-
                    !has(oldSelf.maintenance) || oldSelf.maintenance != 'termination'
                    || self == oldSelf || (has(self.maintenance) && self.maintenance == 'ha')
              properties:
                lifecycleEnabled:
                  description: Whether onboarding, aggregates, traits and offboarding are managed.
                  type: boolean
                  default: true
                skipTests:
                  description: Onboard without the smoke test.
                  type: boolean
                  default: false
                aggregates:
                  description: Every aggregate that the host is to be in, its zone's included. All must exist. If it is absent, they are not managed.
                  type: array
                  items: {type: string, minLength: 1, maxLength: 255}
                customTraits:
                  description: Every custom trait of the host. Its other traits are kept. If it is absent, they are not managed.
                  type: array
                  items: {type: string, maxLength: 255, pattern: "^CUSTOM_[A-Z0-9_]+$"}
                highAvailability:
                  description: If the operator runs with --wait-for-ha, onboarding awaits the condition HaEnabled.
                  type: boolean
                  default: true
                maintenance:
                  description: >-
                    manual and auto disable and empty the host. termination also removes it from the cloud.
                    ha leaves it to the HA service. Clearing the field enables the host again.
                  type: string
                  enum: ["", manual, auto, ha, termination]
                maintenanceReason:
                  description: Shown by Nova as the reason why the service is disabled.
                  type: string
                  maxLength: 255
                version: {description: &others For other components. Setpoint does not read it., type: string}
                reboot: {description: *others, type: boolean}
                evacuateOnReboot: {description: *others, type: boolean}
                installCertificate: {description: *others, type: boolean}
                createCertManagerCertificate: {description: *others, type: boolean}
                allowedProjects: {description: *others, type: array, items: {type: string}}
                overcommit: {description: *others, type: object, additionalProperties: {type: number}}
                groups:
                  description: *others
                  type: array
                  items: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              description: Other components may add fields and conditions, which are kept.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                hypervisorId: {type: string}
                serviceId: {type: string}
                internalIp: {type: string}
                traits: {type: array, items: {type: string}}
                aggregates:
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      uuid: {type: string}
                      metadata: {type: object, additionalProperties: {type: string}}
                evicted:
                  description: An eviction has succeeded, and a later listing found the host empty.
                  type: boolean
                inMaintenance:
                  description: The service is to be enabled once maintenance is cleared.
                  type: boolean
                admitted:
                  description: Its maintenance has left the queue.
                  type: boolean
                adopted:
                  description: It was in use when it was onboarded, and so was not tested.
                  type: boolean
                providerIds:
                  description: The resource providers that offboarding has to see gone.
                  type: array
                  items: {type: string}
                testStartedAt: {type: number}
                testResult: {type: string}
                testPassed: {type: boolean}
                lastHeartbeat: {type: string}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: evictions.kvm.cloud.sap
spec:
  group: kvm.cloud.sap
  scope: Cluster
  names: {kind: Eviction, plural: evictions, singular: eviction, shortNames: [evi]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Hypervisor, type: string, jsonPath: .spec.hypervisor}
        - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Evicting")].reason'}
        - {name: RAM left, type: integer, jsonPath: .status.outstandingRamMb}
        - {name: Reason, type: string, jsonPath: .spec.reason}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: One attempt to move every server off a disabled host.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [hypervisor, reason]
              properties:
                hypervisor:
                  type: string
                  minLength: 1
                  maxLength: 255
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: hypervisor is immutable}
                reason: {type: string, minLength: 1}
            status:
              type: object
              properties:
                hypervisorServiceId: {type: string}
                outstandingInstances: {type: array, items: {type: string}}
                outstandingRamMb: {type: integer}
                stoppedInstances: {type: array, items: {type: string}}
                moves:
                  description: Each server, with where it went or why it cannot move.
                  type: array
                  items:
                    type: object
                    required: [id]
                    properties:
                      id: {type: string}
                      name: {type: string}
                      phase: {type: string, enum: [Queued, Starting, Moving, Moved, Stopped, Gone, Skipped, Stuck]}
                      method: {type: string}
                      attempts: {type: integer}
                      givenUp: {type: boolean}
                      since: {type: number}
                      group: {type: string}
                      reason: {type: string, enum: ["", Busy, Confirming, Settling, Unanswered, Forced, NoHost]}
                      destination: {type: string}
                      failedAt: {type: array, items: {type: string}}
                      exhausted: {type: array, items: {type: string}}
                      detail: {type: string}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer}
