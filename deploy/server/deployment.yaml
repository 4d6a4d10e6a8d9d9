apiVersion: apps/v1
kind: Deployment
metadata:
  name: ocp-usage-server
spec:
  replicas: 2
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Requests and conversions under way get 20 s.
      terminationGracePeriodSeconds: 30
      # No user or group: OpenShift assigns them.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: ocp-usage:0.1.0
          # A pod's standard output is its log, which is no place for a sign-in link.
          args: [serve, --listen, "0.0.0.0:8080", --metrics-listen, "0.0.0.0:9000", --no-sign-in-link]
          env:
            - {name: OCP_USAGE_SCRATCH, value: /data/scratch}
            # For uploads and repricing. The rest of the limit is for queries and their caches.
            - {name: OCP_USAGE_MEMORY, value: 1GiB}
          envFrom:
            - configMapRef: {name: ocp-usage}
            - secretRef: {name: ocp-usage, optional: true}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9000}
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          emptyDir: {sizeLimit: 20Gi}
