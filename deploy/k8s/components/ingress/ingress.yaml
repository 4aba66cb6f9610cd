# Any controller that passes WebSockets will do. Heartbeats keep streams inside its time-outs.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: control-plane
  namespace: netclode
spec:
  tls:
    - hosts: [netclode.example.com]
      secretName: netclode-tls
  rules:
    - host: netclode.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: control-plane
                port: { name: api }
