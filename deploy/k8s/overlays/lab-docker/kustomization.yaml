# The lab with Docker on. Every user can become root on the node.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../lab
components:
  - ../../components/privileged-sandboxes
  - ../../components/docker-root-on-node
