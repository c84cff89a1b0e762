# It needs the secret `openstack`, which holds a clouds.yaml with an administrator's cloud named `admin`.
apiVersion: apps/v1
kind: Deployment
metadata: {name: setpoint-operator, namespace: setpoint}
spec:
  replicas: 2  # One acts, and the other stands by.
  selector:
    matchLabels: {app.kubernetes.io/name: setpoint-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: setpoint-operator}
    spec:
      serviceAccountName: setpoint-operator
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: setpoint:0.2.0  # Built from deploy/Dockerfile.
          args: [operator, --os-cloud=admin, --namespace=setpoint, "--liveness=http://0.0.0.0:8080/healthz"]
          ports: [{name: probe, containerPort: 8080}]
          startupProbe:
            httpGet: {path: /healthz, port: probe}
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: probe}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 192Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: openstack, mountPath: /etc/openstack, readOnly: true}]
      volumes: [{name: openstack, secret: {secretName: openstack}}]
