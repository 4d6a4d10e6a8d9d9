# Needs two Secrets: multinic-api (config.yaml and the files that it names) and multinic-api-tls.
# Run it in a namespace of its own, because an operator can read every Secret in its namespace.
apiVersion: apps/v1
kind: Deployment
metadata: {name: multinic-api}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: multinic-api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: multinic-api}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 70 # a batch may take 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: config, secret: {secretName: multinic-api}}
        - {name: tls, secret: {secretName: multinic-api-tls}}
      containers:
        - name: api
          image: multinic:0.1.0 # the image that you built
          args:
            - api
            - --config=/etc/multinic/config/config.yaml
            - --tls-cert=/etc/multinic/tls/tls.crt
            - --tls-key=/etc/multinic/tls/tls.key
            - --listen=0.0.0.0:8443
            - --probe-listen=0.0.0.0:8081
            - --log-format=json
          volumeMounts:
            - {name: config, mountPath: /etc/multinic/config, readOnly: true}
            - {name: tls, mountPath: /etc/multinic/tls, readOnly: true}
          ports:
            - {name: https, containerPort: 8443}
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
---
apiVersion: v1
kind: Service
metadata: {name: multinic-api}
spec:
  selector: {app.kubernetes.io/name: multinic-api}
  ports:
    - {name: https, port: 443, targetPort: https}
