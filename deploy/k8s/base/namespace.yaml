apiVersion: v1
kind: Namespace
metadata:
  name: netclode
  labels:
    pod-security.kubernetes.io/enforce: restricted
