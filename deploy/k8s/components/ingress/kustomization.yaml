# Serves the API and the web client over TLS. Patch in your host, and provide the Secret netclode-tls.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - ingress.yaml
configMapGenerator:
  - name: settings
    namespace: netclode
    behavior: merge
    literals:
      - NETCLODE_PUBLIC_URL=https://netclode.example.com
