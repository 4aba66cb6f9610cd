# Everything in one apply, for a small test cluster that has the images loaded: tests/cluster/lab, or kind.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../sandboxes
  - ../../base
images:
  - { name: netclode-control-plane, newName: localhost/netclode-control-plane, newTag: dev }
configMapGenerator:
  - name: settings
    namespace: netclode
    behavior: merge
    literals:
      - NETCLODE_AGENT_IMAGE=localhost/netclode-agent:dev
      - NETCLODE_DEFAULT_DISK=1Gi
      - NETCLODE_RESERVED_CPU_SHARE=0.01
      - NETCLODE_RESERVED_MEMORY_SHARE=0.03
