# Without the Prometheus operator, use `base` alone.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [base, monitoring]
