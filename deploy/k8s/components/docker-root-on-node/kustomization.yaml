# Docker with no virtual machine. EVERY USER CAN BECOME ROOT ON THE NODE, and so read other users' homes.
# It needs the privileged-sandboxes component.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: settings
    namespace: netclode
    behavior: merge
    literals:
      - NETCLODE_DOCKER=root-on-node
