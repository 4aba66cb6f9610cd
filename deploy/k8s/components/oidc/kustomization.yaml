# Gives the control plane its secret for single sign-on, from the key client-secret of the Secret oidc. The other
# NETCLODE_OIDC_* settings go into the ConfigMap settings. See docs/teams.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: { name: control-plane, namespace: netclode }
      spec:
        template:
          spec:
            containers:
              - name: control-plane
                env:
                  - name: NETCLODE_OIDC_CLIENT_SECRET
                    valueFrom:
                      secretKeyRef: { name: oidc, key: client-secret }
