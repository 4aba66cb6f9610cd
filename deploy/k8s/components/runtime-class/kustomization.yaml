# Runs each sandbox in a Kata virtual machine. The nodes must have the handler; patch it for another, such as runsc.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - runtime-class.yaml
configMapGenerator:
  - name: settings
    namespace: netclode
    behavior: merge
    literals:
      - NETCLODE_RUNTIME_CLASS=netclode-sandbox
