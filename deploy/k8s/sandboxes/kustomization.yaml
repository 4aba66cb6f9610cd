# What must outlive the control plane: the namespace that holds every home, the master key and the tokens, and
# the rules that confine sandboxes. It is apart from base/ so that deleting that deletes none of this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - network-policy.yaml
  - quota.yaml
