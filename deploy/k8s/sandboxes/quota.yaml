# The ceiling for all sandboxes together, behind the control plane's limits on each user.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: sandboxes
  namespace: netclode-sandboxes
spec:
  hard:
    pods: "100"
    limits.cpu: "200"
    limits.memory: 400Gi
    requests.storage: 2Ti
