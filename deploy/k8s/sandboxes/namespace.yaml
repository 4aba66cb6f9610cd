apiVersion: v1
kind: Namespace
metadata:
  name: netclode-sandboxes
  labels:
    # Not "restricted", which forbids sudo.
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: netclode-keep-homes
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces]
        resourceNames: [netclode-sandboxes]
  validations:
    - expression: has(oldObject.metadata.annotations) && 'netclode.dev/delete-homes' in oldObject.metadata.annotations
      reason: Forbidden
      message: >-
        this namespace holds every session's home. To delete them all, first run:
        kubectl annotate namespace netclode-sandboxes netclode.dev/delete-homes=yes
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: netclode-keep-homes
spec:
  policyName: netclode-keep-homes
  validationActions: [Deny]
