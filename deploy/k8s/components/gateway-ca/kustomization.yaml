# Has the gateway trust more certificate authorities. Provide them as the file ca.crt of the ConfigMap gateway-ca.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: gateway-settings
    namespace: netclode
    behavior: merge
    literals:
      - NODE_EXTRA_CA_CERTS=/etc/netclode/ca/ca.crt
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: gateway, namespace: netclode }
      spec:
        template:
          spec:
            containers:
              - name: gateway
                volumeMounts:
                  - { name: ca, mountPath: /etc/netclode/ca, readOnly: true }
            volumes:
              - { name: ca, configMap: { name: gateway-ca } }
