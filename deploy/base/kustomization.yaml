apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, disruption-budget.yaml]
labels:
  - pairs: {app.kubernetes.io/name: ocp-usage}
    includeSelectors: true
configMapGenerator:
  - name: ocp-usage
    literals:
      - OCP_USAGE_BROKERS=kafka:9092
      - OCP_USAGE_LAKE=s3://ocp-usage
      - OCP_USAGE_COMPRESS_CSV_ARCHIVE=true
