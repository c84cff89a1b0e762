apiVersion: v1
kind: Namespace
metadata: {name: setpoint}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: setpoint-operator, namespace: setpoint}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: setpoint-operator}
rules:
  - {apiGroups: [kvm.cloud.sap], resources: [hypervisors], verbs: [get, list, watch]}
  - {apiGroups: [kvm.cloud.sap], resources: [evictions], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [kvm.cloud.sap], resources: [hypervisors/status, evictions/status], verbs: [patch]}
  # A host that is also a node is tainted when it is retired, and its daemons are awaited.
  # Where no host is one, `get` on nodes is enough.
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  # Only for --from-nodes.
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [kvm.cloud.sap], resources: [hypervisors], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: setpoint-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: setpoint-operator}
subjects: [{kind: ServiceAccount, name: setpoint-operator, namespace: setpoint}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: setpoint-operator, namespace: setpoint}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [setpoint-operator], verbs: [get, patch]}
  # Only for --hold-image.
  - {apiGroups: [apps], resources: [deployments], verbs: [get, create, patch, delete]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: setpoint-operator, namespace: setpoint}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: setpoint-operator}
subjects: [{kind: ServiceAccount, name: setpoint-operator, namespace: setpoint}]
---
# Events about cluster-scoped resources live in the default namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: setpoint-operator-events, namespace: default}
rules:
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: setpoint-operator-events, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: setpoint-operator-events}
subjects: [{kind: ServiceAccount, name: setpoint-operator, namespace: setpoint}]
