# Lets the sandboxes' namespace admit privileged pods, as both Docker components need. It goes with ../../sandboxes.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: v1
      kind: Namespace
      metadata:
        name: netclode-sandboxes
        labels:
          pod-security.kubernetes.io/enforce: privileged
