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
