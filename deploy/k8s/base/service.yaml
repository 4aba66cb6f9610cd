apiVersion: v1
kind: Service
metadata:
  name: control-plane
  namespace: netclode
  labels: { app: control-plane }
spec:
  selector: { app: control-plane }
  ports:
    - { name: api, port: 8080, targetPort: api }
    - { name: metrics, port: 9090, targetPort: metrics }
---
# Lets a replica find the others, to read their part of the audit trail.
apiVersion: v1
kind: Service
metadata:
  name: control-plane-replicas
  namespace: netclode
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: control-plane }
  ports:
    - { name: replicas, port: 7090, targetPort: replicas }
