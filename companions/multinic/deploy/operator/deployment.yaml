apiVersion: apps/v1
kind: Deployment
metadata: {name: multinic-operator}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: multinic-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: multinic-operator}
    spec:
      serviceAccountName: multinic-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: multinic:0.1.0 # the image that you built
          args: [operator, "--probe-listen=0.0.0.0:8081", --log-format=json]
          ports:
            - {name: probes, containerPort: 8081}
          livenessProbe: {httpGet: {path: /healthz, port: probes}}
          readinessProbe: {httpGet: {path: /readyz, port: probes}}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
