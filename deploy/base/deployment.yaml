apiVersion: apps/v1
kind: Deployment
metadata:
  name: ocp-usage
spec:
  replicas: 2
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Work under way gets 20 s, and leaving the consumer group 5 s.
      terminationGracePeriodSeconds: 40
      # No user or group: OpenShift assigns them.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: ocp-usage}
      containers:
        - name: consumer
          image: ocp-usage:0.1.0
          args: [consume]
          env:
            - {name: OCP_USAGE_LISTEN, value: "0.0.0.0:9000"}
            - {name: OCP_USAGE_SCRATCH, value: /scratch}
          envFrom:
            - configMapRef: {name: ocp-usage}
            - secretRef: {name: ocp-usage, optional: true}
          ports:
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
            requests: {cpu: 250m, memory: 256Mi, ephemeral-storage: 2Gi}
            limits: {cpu: "2", memory: 1Gi, ephemeral-storage: 21Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
      volumes:
        - name: scratch
          emptyDir: {sizeLimit: 20Gi}
