# Docker in sandboxes that a virtual machine confines. It needs the runtime-class and privileged-sandboxes components.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: settings
    namespace: netclode
    behavior: merge
    literals:
      - NETCLODE_DOCKER=runtime-class
