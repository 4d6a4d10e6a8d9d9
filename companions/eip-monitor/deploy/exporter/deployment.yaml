# Needs the namespace and the service account of ../rbac.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: eip-monitor
  namespace: eip-monitor
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: eip-monitor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: eip-monitor}
    spec:
      serviceAccountName: eip-monitor
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: monitor
          image: eip-monitor:0.1.0 # the image that you built
          args: [monitor, --screen, --interval=30, "--listen=0.0.0.0:9464"]
          # To compare the NICs too, create this Secret and add --azure-auth=service-principal to args.
          envFrom:
            - secretRef: {name: eip-monitor-azure, optional: true}
          ports:
            - {name: metrics, containerPort: 9464}
          # /metrics answers 503 until the first sample, and 200 even while the cluster cannot be read.
          readinessProbe: {httpGet: {path: /metrics, port: metrics}}
          livenessProbe: {tcpSocket: {port: metrics}}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
