apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: netclode-sandbox
handler: kata
overhead:
  podFixed: { cpu: 250m, memory: 160Mi }
