# A whole installation in one pod, with the lake on a volume. It needs no Kafka and no bucket.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../server, volume.yaml]
configMapGenerator:
  - name: ocp-usage
    literals: [OCP_USAGE_LAKE=/data/lake, OCP_USAGE_COMPRESS_CSV_ARCHIVE=true]
patches:
  - path: on-the-volume.yaml
