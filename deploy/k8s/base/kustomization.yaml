# The control plane and the gateway. Apply ../sandboxes first. docs/deploying.md shows how to set the images.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
  - service.yaml
  - gateway.yaml
configMapGenerator:
  # docs/settings.md lists every setting. A change rolls the control plane.
  - name: settings
    namespace: netclode
    literals:
      - NETCLODE_AGENT_IMAGE=netclode-agent
      - NETCLODE_LISTEN=:8080
      - NETCLODE_METRICS_LISTEN=:9090
      - NETCLODE_REPLICA_SERVICE=control-plane-replicas
      - NETCLODE_IDLE_PAUSE=1h
      - NETCLODE_MAX_SESSIONS_PER_USER=20
      - NETCLODE_MAX_CPUS=8
      - NETCLODE_MAX_MEMORY=16Gi
      - NETCLODE_MAX_DISK=100Gi
  # The gateway has settings of its own, so that a change to the others does not roll it.
  - name: gateway-settings
    namespace: netclode
    literals:
      - NETCLODE_GATEWAY_RANGES=public
