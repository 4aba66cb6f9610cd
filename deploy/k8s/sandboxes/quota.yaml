# The ceilings for all users together, behind the control plane's limits on each. Sandboxes and copiers have one each,
# so that a cluster full of sessions can still take snapshots, and snapshots keep no session from starting.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: sandboxes
  namespace: netclode-sandboxes
spec:
  hard:
    requests.storage: 2Ti
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: running-sandboxes
  namespace: netclode-sandboxes
spec:
  # Pods without a deadline.
  scopes: [NotTerminating]
  hard:
    pods: "100"
    limits.cpu: "200"
    limits.memory: 400Gi
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: copiers
  namespace: netclode-sandboxes
spec:
  # Pods with a deadline.
  scopes: [Terminating]
  hard:
    pods: "50"
